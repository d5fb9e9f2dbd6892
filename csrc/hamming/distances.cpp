// Distances with no selection: all pairs, or given rows.
#include <algorithm>
#include <cstring>

#include "hamming/search.h"

namespace bitfold::hamming {
namespace {

struct CopySink final : Sink {
  int32_t* output;

  // With no bound and no mask, the hits are the first so many of the block.
  void take(int64_t first, uint64_t hits, const int32_t* distances) override {
    std::memcpy(output + first, distances, (block_rows - __builtin_clzll(hits)) * sizeof *output);
  }
};

}  // namespace

void pairwise(Context& context, Codes a, Codes b, Matrix<int32_t> distances) {
  const Base base{b};
  ScanPlan(context, a.rows, base).run(context, [&](const ScanPlan::Part& part) {
    std::vector<CopySink> sinks(part.n_queries);
    for (int64_t q = 0; q < part.n_queries; ++q) {
      sinks[q].output = distances.row(part.first_query + q);
    }
    const Codes some = a.slice(part.first_query, part.n_queries);
    scan_into(context, some, base, part.begin, part.end, sinks.data());
  });
}

void distances_to(Context& context, Codes queries, Codes codes, Matrix<const int64_t> rows,
                  Matrix<int32_t> distances) {
  constexpr int64_t lookahead = 16, grain = 1 << 14;
  const DistanceFunction distance = distance_function(codes.cols);
  const int64_t n_pairs = rows.rows * rows.cols;
  const int n_workers = context.workers_for(n_pairs * (3 + 0.05 * codes.cols));
  parallel_ranges(context, n_pairs, grain, n_workers, [&](int64_t begin, int64_t end, int) {
    for (int64_t q = begin / rows.cols; q * rows.cols < end; ++q) {
      const int64_t* wanted = rows.row(q);
      const int64_t last = std::min(rows.cols, end - q * rows.cols);
      for (int64_t j = std::max<int64_t>(0, begin - q * rows.cols); j < last; ++j) {
        if (j + lookahead < last) __builtin_prefetch(codes.row(wanted[j + lookahead]));
        distances.row(q)[j] = distance(queries.row(q), codes.row(wanted[j]), codes.cols);
      }
    }
  });
}

}  // namespace bitfold::hamming
