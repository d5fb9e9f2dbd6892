// The inner loops of matrix products, compiled once per instruction set.
//
// Every output is summed over the features in order, in a lane of its own. So, unlike with BLAS,
// a row's result is the same to the last bit whichever loop computes it, and beside whichever rows.
#pragma once

#include "core/simd.h"
#include "core/views.h"

namespace bitfold::linear {

constexpr int tile_rows = 6;

// (x - mean) * scale. It is worked out in double, which keeps what a large offset would round away.
struct Centring {
  const double* mean;
  double scale;
};

template <typename T>
using Centre = void (*)(const T* row, int64_t n_features, Centring centring, float* out);

struct Kernels {
  int panel_cols;
  Centre<float> centre_float;
  Centre<double> centre_double;
  Centre<uint8_t> centre_byte;
  // `tile_rows` rows times a contiguous panel of `panel_cols` columns.
  void (*multiply_tile)(Matrix<const float> rows, const float* panel, Matrix<float> out);
  // One row times `weights`, which has at least `panel_cols` columns.
  void (*multiply_row)(const float* row, Matrix<const float> weights, float* out);
  void (*multiply_sparse)(Csr<float> rows, int64_t first, Matrix<const float> weights,
                          Matrix<float> out);
  // sums += value * weights
  void (*accumulate)(double value, const float* weights, int64_t n, double* sums);
  bool (*all_finite)(const float* values, int64_t n);
  void (*pack_signs)(const float* values, int64_t n, uint8_t* code);
};

BITFOLD_DISPATCH(Kernels, kernels)

}  // namespace bitfold::linear
