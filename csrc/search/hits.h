// What one query has found: its k nearest rows, or all within a limit.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "search/query.h"

namespace bitfold::search {

// A distance at the precision of a float, but in the range of a double, so that rows at an extreme
// scale keep their order.
inline double rounded(double distance) {
  const float near = distance;
  if (std::isnormal(near)) return near;
  int exponent;
  const float fraction = std::frexp(distance, &exponent);
  return std::ldexp(double{fraction}, exponent);
}

// Ordered as results are: by the rounded distance, then by row.
struct Hit {
  double distance;
  int64_t row;

  bool operator<(const Hit& other) const {
    return distance < other.distance || (distance == other.distance && row < other.row);
  }
};

constexpr int64_t every_hit = std::numeric_limits<int64_t>::max();
constexpr double no_limit = std::numeric_limits<double>::infinity();

class Hits {
 public:
  void reset(int64_t k, double limit) {
    hits_.clear();
    k_ = k;
    bound_ = limit_ = limit;
  }

  int64_t k() const { return k_; }
  double limit() const { return limit_; }
  bool is_full() const { return static_cast<int64_t>(hits_.size()) == k_; }
  // No row that is farther than this, but for its rounding to float, can be a hit.
  double bound() const { return bound_; }

  bool wants(double distance, int64_t row) const {
    return distance <= limit_ && (!is_full() || Hit{rounded(distance), row} < hits_.front());
  }

  void offer(double distance, int64_t row) {
    if (!wants(distance, row)) return;
    if (is_full()) {
      std::pop_heap(hits_.begin(), hits_.end());
      hits_.back() = {rounded(distance), row};
      std::push_heap(hits_.begin(), hits_.end());
    } else {
      hits_.push_back({rounded(distance), row});
      if (!is_full()) return;
      std::make_heap(hits_.begin(), hits_.end());
    }
    bound_ = hits_.front().distance;
  }

  // Measures some rows, and offers them.
  void measure(const Query& query, Metric metric, const Rows& rows, const int64_t* chosen,
               int64_t count) {
    constexpr int64_t step = 256;
    double distances[step];
    for (int64_t first = 0; first < count; first += step) {
      const int64_t n = std::min(step, count - first);
      query.measure(metric, rows, chosen + first, n, distances);
      for (int64_t i = 0; i < n; ++i) offer(distances[i], chosen[first + i]);
    }
  }

  // Ends the search.
  const std::vector<Hit>& sorted() {
    std::sort(hits_.begin(), hits_.end());
    return hits_;
  }

 private:
  std::vector<Hit> hits_;  // once full, a heap with the worst first
  int64_t k_ = 0;
  double limit_ = 0, bound_ = 0;
};

}  // namespace bitfold::search
