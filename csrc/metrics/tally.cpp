#include "metrics/tally.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "hamming/search.h"

namespace bitfold::metrics {
namespace {

constexpr int64_t kQueriesPerTask = 8;

// Learned codes tie heavily. Spreading neighbouring rows over several counters keeps one increment
// from waiting for the last.
constexpr int64_t kCounters = 4;

class Histogram {
 public:
  explicit Histogram(int64_t n_bins) : counts_(n_bins * kCounters) {}

  void add(int64_t bin, int64_t position) {
    ++counts_[bin * kCounters + (position & (kCounters - 1))];
  }

  // Adds the first `n_bins` bins to `totals`, and starts afresh.
  void flush(int64_t* totals, int64_t n_bins) {
    for (int64_t i = 0; i < n_bins * kCounters; ++i) totals[i / kCounters] += counts_[i];
    std::fill(counts_.begin(), counts_.end(), 0);
  }

 private:
  std::vector<uint32_t> counts_;
};

}  // namespace

void tally(Context& context, Matrix<const uint8_t> queries, Matrix<const uint8_t> codes,
           Lists groups, Lists members, Matrix<int64_t> rows, Matrix<int64_t> hits) {
  const int64_t n_distances = rows.cols;
  const int n_workers = context.workers_for(0.5 * queries.rows * codes.rows);
  std::vector<std::vector<int32_t>> scratch(n_workers);
  const auto task = [&](int64_t begin, int64_t end, int worker) {
    scratch[worker].resize(kQueriesPerTask * codes.rows);
    const Matrix<int32_t> distances{scratch[worker].data(), end - begin, codes.rows, codes.rows};
    Context this_thread(1);
    hamming::pairwise(this_thread, queries.slice(begin, end - begin), codes, distances);
    Histogram histogram(n_distances + 1);
    for (int64_t query = begin; query < end; ++query) {
      int32_t* distance = distances.row(query - begin);
#pragma GCC unroll 4
      for (int64_t i = 0; i < codes.rows; ++i) histogram.add(distance[i], i);
      histogram.flush(rows.row(query), n_distances);
      for (int64_t g = groups.offsets[query]; g < groups.offsets[query + 1]; ++g) {
        const int64_t* span = members.offsets + groups.items[g];
        for (int64_t m = span[0]; m < span[1]; ++m) {
          // A row that is met again, in another group, then falls in the spare last bin.
          histogram.add(std::exchange(distance[members.items[m]], n_distances), m);
        }
      }
      histogram.flush(hits.row(query), n_distances);
    }
  };
  parallel_ranges(context, queries.rows, kQueriesPerTask, n_workers, task);
}

}  // namespace bitfold::metrics
