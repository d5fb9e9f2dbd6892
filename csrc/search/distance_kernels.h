// True distances from a query to dense rows. Compiled once per instruction set.
#pragma once

#include "core/simd.h"
#include "search/rows.h"

namespace bitfold::search {

struct DenseQuery {
  const double* doubles;
  const float* floats;  // null unless they hold the query exactly, and their precision will do
  double squared_length;
  bool rows_are_cached = false;  // Then fetching them ahead would take as long as measuring them.
};

// 1 for a row of zeros, and exactly 0 for equal rows.
BITFOLD_INLINE double cosine_distance(double product, double square, double other_square) {
  if (!(square > 0 && other_square > 0)) return 1;
  if (product == square && product == other_square) return 0;
  const double cosine = product / (__builtin_sqrt(square) * __builtin_sqrt(other_square));
  return lesser(2.0, greater(0.0, 1 - cosine));
}

struct DistanceKernels {
  // Copies a row to `doubles`, and to `floats` if they hold it.
  DenseQuery (*prepare)(const RowSet& set, int64_t row, double* doubles, float* floats);
  void (*measure)(Metric metric, const DenseQuery& query, const Rows& rows, const int64_t* chosen,
                  int64_t count, double* distances);
};
BITFOLD_DISPATCH(DistanceKernels, distance_kernels)

}  // namespace bitfold::search
