// Where H is narrow, BLAS spends much of its time repacking L. This product reads L where it lies.
#include "hsd/kernels.h"

#include "simd/tile.h"

namespace bitfold::hsd::BITFOLD_LEVEL {
namespace {

using namespace bitfold::BITFOLD_LEVEL;

constexpr int tile_rows = 6, tile_vectors = 2;
constexpr int panel_cols = tile_vectors * lanes<double>;

// This much of a panel takes half of the L1 cache.
constexpr int64_t max_depth = (16 << 10) / (panel_cols * sizeof(double));

template <int n_rows>
BITFOLD_INLINE void add_tile(Strided left, const double* panel, Matrix<double> out) {
  if constexpr (n_rows > 1) {
    if (left.rows < n_rows) return add_tile<n_rows - 1>(left, panel, out);
  }
  Vector<double> sums[n_rows][tile_vectors] = {};
  const auto entry = [&](int i, int64_t j) {
    return left.data[i * left.row_step + j * left.col_step];
  };
  accumulate_tile(entry, panel, left.cols, sums);
  BITFOLD_UNROLL
  for (int i = 0; i < n_rows; ++i) {
    BITFOLD_UNROLL
    for (int v = 0; v < tile_vectors; ++v) {
      double* to = out.row(i) + v * lanes<double>;
      store(to, load(to) + sums[i][v]);
    }
  }
}

void add_product(Strided left, const double* right, Matrix<double> out) {
  for (int64_t j = 0; j < left.cols; j += max_depth) {
    for (int64_t column = 0; column < out.cols; column += panel_cols) {
      const double* panel = right + column * left.cols + j * panel_cols;
      for (int64_t i = 0; i < left.rows; i += tile_rows) {
        const Strided part = {left.data + i * left.row_step + j * left.col_step, left.rows - i,
                              lesser(max_depth, left.cols - j), left.row_step, left.col_step};
        add_tile<tile_rows>(part, panel, {out.row(i) + column, part.rows, panel_cols, out.stride});
      }
    }
  }
}

void pack(Matrix<const double> matrix, double* panels) {
  for (int64_t first = 0; first < matrix.cols; first += panel_cols) {
    const int64_t count = matrix.cols - first;
    for (int64_t i = 0; i < matrix.rows; ++i, panels += panel_cols) {
      const double* from = matrix.row(i) + first;
      if (count >= panel_cols) {
        for (int j = 0; j < panel_cols; j += lanes<double>) store(panels + j, load(from + j));
      } else {
        for (int j = 0; j < panel_cols; ++j) panels[j] = j < count ? from[j] : 0;
      }
    }
  }
}

double inner_product(Matrix<const double> a, Matrix<const double> b) {
  const int64_t whole = a.cols - a.cols % lanes<double>;
  Vector<double> total = {};
  for (int64_t i = 0; i < a.rows; ++i) {
    Vector<double> sums = {};
    for (int64_t j = 0; j < whole; j += lanes<double>)
      sums += load(a.row(i) + j) * load(b.row(i) + j);
    for (int64_t j = whole; j < a.cols; ++j) sums[0] += a.row(i)[j] * b.row(i)[j];
    total += sums;
  }
  return lane_sum<double>(total);
}

void scale(Matrix<const double> matrix, double factor, Matrix<double> out) {
  for (int64_t i = 0; i < matrix.rows; ++i) {
    for (int64_t j = 0; j < matrix.cols; ++j) out.row(i)[j] = factor * matrix.row(i)[j];
  }
}

}  // namespace

const Kernels kernels = {panel_cols, pack, add_product, inner_product, scale};

}  // namespace bitfold::hsd::BITFOLD_LEVEL
