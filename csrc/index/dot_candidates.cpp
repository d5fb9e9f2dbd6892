#include "index/dot_candidates.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "index/estimate.h"

namespace bitfold {

using hamming::block_rows, hamming::Sink, hamming::for_each_bit, hamming::scan_into;
namespace {

struct Scored {
  float score;
  int64_t row;

  bool operator<(const Scored& other) const {
    return score > other.score || (score == other.score && row < other.row);
  }
};

// A damaged file may hold anything, and scores must be numbers.
double bounded(double value, double limit) { return value > 0 ? std::min(value, limit) : 0; }

// The cosine that each distance of codes suggests. It is shrunk, since codes see only the leading
// directions, and it errs high, since underestimating a long row costs the most.
std::vector<float> cosines_by_distance(int n_bits, int64_t n_bytes) {
  std::vector<float> cosines(8 * n_bytes + 1);
  for (size_t distance = 0; distance < cosines.size(); ++distance) {
    const double share = (distance - 0.4 * std::sqrt(n_bits)) / n_bits;
    cosines[distance] = 0.8 * std::cos(M_PI * std::clamp(share, 0.0, 1.0));
  }
  return cosines;
}

class DotSink final : public Sink {
 public:
  DotSink(int64_t k, const Base& base, const Sizes& sizes, const float* cosines, float radius)
      : k_(k), base_(base), sizes_(sizes), cosines_(cosines), radius_(radius) {}

  void take(int64_t first, uint64_t hits, const int32_t* distances) override {
    const float *weights = sizes_.weights.data(), *radii = sizes_.radii.data();
    const auto score_of = [&](int i, int64_t row) {
      return closeness(radius_, weights[row], radii[row], cosines_[distances[i]], true);
    };
    // Most blocks are whole, and a loop with no branch tells that they have nothing to keep.
    if (!base_.rows && first + block_rows <= base_.size()) {
      int any = 0;
      for (int i = 0; i < block_rows; ++i) any |= score_of(i, first + i) > least_;
      if (!any) return;
    }
    for_each_bit(hits, [&](int i) {
      const int64_t row = base_.row_at(first + i);
      const float score = score_of(i, row);
      if (score > least_) kept_.push_back({score, row});
    });
    if (static_cast<int64_t>(kept_.size()) >= 2 * k_) drop_beaten();
  }

  const std::vector<Scored>& best_first() {
    drop_beaten();
    std::sort(kept_.begin(), kept_.end());
    return kept_;
  }

 private:
  void drop_beaten() {
    std::nth_element(kept_.begin(), kept_.begin() + k_ - 1, kept_.end());
    kept_.resize(k_);
    least_ = kept_.back().score;
  }

  int64_t k_;
  const Base& base_;
  const Sizes& sizes_;
  const float* cosines_;
  float radius_, least_ = -std::numeric_limits<float>::infinity();
  std::vector<Scored> kept_;
};

}  // namespace

Sizes::Sizes(const KeptRows& sizes)
    : weights(sizes.head.n_rows + sizes.tail.n_rows), radii(weights.size()) {
  double most = std::numeric_limits<double>::min(), least = INFINITY;
  for (size_t row = 0; row < weights.size(); ++row) {
    const double weight = bounded(size_at(sizes, row).weight, 1e300);
    most = std::max(most, weight);
    least = std::min(least, weight);
  }
  for (size_t row = 0; row < weights.size(); ++row) {
    const Size size = size_at(sizes, row);
    weights[row] = bounded(size.weight / most, 1);
    radii[row] = bounded(size.radius, 1e9);
  }
  alike = least > 0.99 * most;
}

void dot_candidates(Context& context, Codes queries, const double* query_radii, const Base& base,
                    int n_bits, const Sizes& sizes, Matrix<int32_t> scores, Matrix<int64_t> rows) {
  const std::vector<float> cosines = cosines_by_distance(n_bits, queries.cols);
  const int n_workers = context.workers_for(1.0 * queries.rows * base.size());
  parallel_ranges(context, queries.rows, 32, n_workers, [&](int64_t begin, int64_t end, int) {
    std::vector<DotSink> sinks;
    for (int64_t q = begin; q < end; ++q) {
      sinks.emplace_back(rows.cols, base, sizes, cosines.data(), bounded(query_radii[q], 1e9));
    }
    scan_into(context, queries.slice(begin, end - begin), base, 0, base.size(), sinks.data());
    for (int64_t q = begin; q < end; ++q) {
      const std::vector<Scored>& best = sinks[q - begin].best_first();
      for (int64_t i = 0; i < rows.cols; ++i) {
        std::memcpy(scores.row(q) + i, &best[i].score, sizeof(float));
        rows.row(q)[i] = best[i].row;
      }
    }
  });
}

}  // namespace bitfold
