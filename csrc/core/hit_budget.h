// The limit on the size of a search by threshold.
#pragma once

#include <atomic>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace bitfold {

struct TooManyHits : std::length_error {
  using length_error::length_error;
};

// Counts the hits of all the threads of a search. `threshold` names the argument that selects them.
class HitBudget {
 public:
  HitBudget(int64_t limit, const char* threshold) : limit_(limit), threshold_(threshold) {}

  void spend(int64_t n_hits) {
    if (spent_.fetch_add(n_hits, std::memory_order_relaxed) + n_hits <= limit_) return;
    throw TooManyHits("the search has more than " + std::to_string(limit_) +
                      " hits: use a tighter " + threshold_ + ", or fewer queries at a time");
  }

  void refund(int64_t n_hits) { spent_.fetch_sub(n_hits, std::memory_order_relaxed); }

 private:
  int64_t limit_;
  const char* threshold_;
  std::atomic<int64_t> spent_{0};
};

}  // namespace bitfold
