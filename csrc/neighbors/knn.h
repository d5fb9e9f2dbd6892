// Euclidean nearest neighbours, among dense or sparse rows of float or double. Needs no BLAS.
//
// `Data` is Matrix<const T>, or Csr<T> with ascending, unrepeated columns in each row. With null
// `queries`, each row of `base` is a query, and is left out of its own result. Results are ordered
// by distance, then by row. Arguments that do not fit together, and NaN or infinity in dense rows
// or as a distance, throw std::invalid_argument.
#pragma once

#include <stdexcept>
#include <vector>

#include "core/hit_budget.h"
#include "core/parallel.h"
#include "core/views.h"

namespace bitfold::neighbors {

// Fills a row of `distances` and `rows` for each query. Their width is k, which must not exceed the
// number of rows that a query can choose from.
template <typename T, typename Data>
void knn(Context& context, const Data& base, const Data* queries, Matrix<T> distances,
         Matrix<int64_t> rows);

struct Approximation {
  uint64_t seed;
  // A dense search that turns out to need longer than this throws TooSlow, at an early stage.
  double most_nanoseconds;
};

struct TooSlow : std::exception {};

// The same, but about 3% of the true neighbours may be missed where that saves time.
template <typename T, typename Data>
void approximate_knn(Context& context, const Data& base, const Data* queries, Approximation how,
                     Matrix<T> distances, Matrix<int64_t> rows);

// Query i has the hits from offsets[i] up to offsets[i + 1].
template <typename T>
struct Ragged {
  std::vector<int64_t> offsets;
  std::vector<T> distances;
  std::vector<int64_t> rows;
};

// Every row at most `radius` from each query. Throws TooManyHits past `max_hits` in all.
template <typename T, typename Data>
Ragged<T> radius_neighbors(Context& context, const Data& base, const Data* queries, T radius,
                           int64_t max_hits);

}  // namespace bitfold::neighbors
