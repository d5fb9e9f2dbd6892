// The inner loops of the manifold methods, compiled once per instruction set.
#pragma once

#include "core/simd.h"
#include "core/views.h"

namespace bitfold::manifold {

// Points are stored in blocks of this many, transposed, so that each lane holds one point.
constexpr int64_t block_rows = 32;
// The rows of a layout are padded with zeros to a multiple of this width.
constexpr int64_t layout_columns = 16;

// The k nearest points so far, ascending. A free place has an infinite distance.
struct Nearest {
  float* squares;
  int64_t* rows;
  int64_t k;
};

struct Query {
  const float* point;
  Nearest nearest;
};

struct Kernels {
  // Offers the points from `begin` up to `end` to each query.
  void (*scan)(const float* blocks, int64_t n_dimensions, int64_t begin, int64_t end,
               const Query* queries, int64_t n_queries);
  // Moves the rows from `begin` up to `end` by one step of refine_layout.
  void (*move)(Csr<float> walk, Matrix<const float> from, Matrix<float> to, int64_t begin,
               int64_t end, float rate, uint64_t seed);
  // shortest[j] = min(shortest[j], first_edge + paths[j])
  void (*shorten)(float* shortest, const float* paths, int64_t n, float first_edge);
};

BITFOLD_DISPATCH(Kernels, kernels)

}  // namespace bitfold::manifold
