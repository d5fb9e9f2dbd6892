#include "index/speculative.h"

#include <atomic>
#include <cmath>

#include "hamming/search.h"
#include "index/shortlist.h"
#include "index/split.h"

namespace bitfold {

using hamming::Sink, hamming::scan_into;
namespace {

constexpr int64_t batch = 64;

class SpeculativeSink final : public Sink {
 public:
  SpeculativeSink(int64_t k, const Base& base)
      : list(base.codes.cols), base_(base), k_per_row_(static_cast<float>(k) / base.size()) {
    list.reset(k);
    bound = list.bound();
  }

  Shortlist list;

  void take(int64_t first, uint64_t hits, const int32_t* distances) override {
    list.add(hits, distances, [&](int i) { return base_.row_at(first + i); });
    if (first >= next_guess_) {
      // The count is Poisson, and this is beyond it but once in some hundreds of queries.
      const float expected = k_per_row_ * (first + block_rows);
      list.tighten(expected + 3 * std::sqrt(expected) + 4);
      next_guess_ = first + first / 4;
    }
    bound = list.bound();
  }

 private:
  const Base& base_;
  float k_per_row_;
  int64_t next_guess_ = 0;
};

}  // namespace

void speculative_topk(Context& context, Codes queries, const Base& base, Matrix<int32_t> distances,
                      Matrix<int64_t> rows) {
  const int64_t k = rows.cols;
  // Past some 1,000 rows for each hit, selecting is a small part of the work.
  if (base.size() < 8 * k || base.size() > 1024 * k || k > 4096) {
    return hamming::topk(context, queries, base, distances, rows);
  }
  const double work = queries.rows * cost::of_scan(base.size(), 8 * queries.cols, batch);
  std::atomic<bool> guesses_hold{true};
  parallel_ranges(context, queries.rows, batch, context.workers_for(work),
                  [&](int64_t begin, int64_t end, int) {
                    std::vector<int64_t> failed;
                    if (guesses_hold) {
                      std::vector<SpeculativeSink> sinks(end - begin, SpeculativeSink(k, base));
                      scan_into(context, queries.slice(begin, end - begin), base, 0, base.size(),
                                sinks.data());
                      for (int64_t q = begin; q < end; ++q) {
                        Shortlist& list = sinks[q - begin].list;
                        if (list.is_full()) {
                          list.write(distances.row(q), rows.row(q));
                        } else {
                          failed.push_back(q);
                        }
                      }
                      if (static_cast<int64_t>(failed.size()) > batch / 4) guesses_hold = false;
                    } else {
                      for (int64_t q = begin; q < end; ++q) failed.push_back(q);
                    }
                    // Runs of failed queries, on this thread.
                    Context alone(1);
                    for (size_t i = 0, n; i < failed.size(); i += n) {
                      for (n = 1; i + n < failed.size() && failed[i + n] == failed[i + n - 1] + 1;)
                        ++n;
                      hamming::topk(alone, queries.slice(failed[i], n), base,
                                    distances.slice(failed[i], n), rows.slice(failed[i], n));
                    }
                  });
}

}  // namespace bitfold
