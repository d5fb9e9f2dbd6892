#include "linear/kernels.h"

#include "simd/tile.h"

namespace bitfold::linear::BITFOLD_LEVEL {
namespace {

using namespace bitfold::BITFOLD_LEVEL;
using Floats = Vector<float>;

constexpr int width = lanes<float>;
constexpr int panel_vectors = 2;  // 12 sums, 2 weights and a broadcast fit 16 registers.

template <typename T>
void centre(const T* __restrict row, int64_t n, Centring centring, float* __restrict out) {
  for (int64_t j = 0; j < n; ++j) {
    out[j] = static_cast<float>((row[j] - centring.mean[j]) * centring.scale);
  }
}

void multiply_tile(Matrix<const float> rows, const float* panel, Matrix<float> out) {
  Floats sums[tile_rows][panel_vectors] = {};
  accumulate_tile([&](int i, int64_t j) { return rows.row(i)[j]; }, panel, rows.cols, sums);
  BITFOLD_UNROLL
  for (int i = 0; i < tile_rows; ++i) {
    BITFOLD_UNROLL
    for (int v = 0; v < panel_vectors; ++v) store(out.row(i) + v * width, sums[i][v]);
  }
}

// out = the sum over j of values[j] * weights.row(row_of(j)), `n_vectors` vectors at a time.
// A vector that would pass the last column moves back, and repeats some of its neighbour's work.
template <int n_vectors, typename RowOf>
BITFOLD_INLINE void combine_by(const float* values, int64_t n, RowOf row_of,
                               Matrix<const float> weights, float* out) {
  for (int64_t first = 0; first < weights.cols; first += n_vectors * width) {
    int64_t starts[n_vectors];
    BITFOLD_UNROLL
    for (int v = 0; v < n_vectors; ++v) starts[v] = lesser(first + v * width, weights.cols - width);
    Floats sums[n_vectors] = {};
    for (int64_t j = 0; j < n; ++j) {
      const float* row = weights.row(row_of(j));
      const Floats value = splat(values[j]);
      BITFOLD_UNROLL
      for (int v = 0; v < n_vectors; ++v) sums[v] += value * load(row + starts[v]);
    }
    BITFOLD_UNROLL
    for (int v = 0; v < n_vectors; ++v) store(out + starts[v], sums[v]);
  }
}

template <typename RowOf>
BITFOLD_INLINE void combine(const float* values, int64_t n, RowOf row_of,
                            Matrix<const float> weights, float* out) {
  if (weights.cols > 4 * width) return combine_by<8>(values, n, row_of, weights, out);
  if (weights.cols > 2 * width) return combine_by<4>(values, n, row_of, weights, out);
  if (weights.cols >= width) return combine_by<2>(values, n, row_of, weights, out);
  for (int64_t column = 0; column < weights.cols; ++column) {
    float sum = 0;
    for (int64_t j = 0; j < n; ++j) sum += values[j] * weights.row(row_of(j))[column];
    out[column] = sum;
  }
}

void multiply_row(const float* row, Matrix<const float> weights, float* out) {
  combine(row, weights.rows, [](int64_t j) { return j; }, weights, out);
}

void multiply_sparse(Csr<float> rows, int64_t first, Matrix<const float> weights,
                     Matrix<float> out) {
  // Weights that outgrow the caches are fetched a few entries early, across the ends of rows.
  constexpr int64_t lookahead = 16, line = 16, cached_floats = 1 << 21;
  const bool large = weights.rows * weights.cols > cached_floats && weights.cols <= 8 * width;
  const int64_t last_with_lookahead = large ? rows.offsets[rows.rows] - lookahead : 0;
  for (int64_t i = 0; i < out.rows; ++i) {
    const int64_t begin = rows.offsets[first + i], end = rows.offsets[first + i + 1];
    const int32_t* columns = rows.columns + begin;
    const auto row_of = [&](int64_t j) { return columns[j]; };
    const auto row_of_with_prefetch = [&](int64_t j) {
      const float* coming = weights.row(columns[j + lookahead]);
      for (int64_t k = 0; k < weights.cols; k += line) __builtin_prefetch(coming + k);
      __builtin_prefetch(coming + weights.cols - 1);
      return columns[j];
    };
    if (end <= last_with_lookahead) {
      combine(rows.values + begin, end - begin, row_of_with_prefetch, weights, out.row(i));
    } else {
      combine(rows.values + begin, end - begin, row_of, weights, out.row(i));
    }
  }
}

void accumulate(double value, const float* __restrict weights, int64_t n, double* __restrict sums) {
  for (int64_t j = 0; j < n; ++j) sums[j] += value * weights[j];
}

bool all_finite(const float* values, int64_t n) {
  constexpr uint32_t exponent = 0x7f800000;
  uint32_t found = 0;
  for (int64_t j = 0; j < n; ++j) found |= (read<uint32_t>(values + j) & exponent) == exponent;
  return !found;
}

void pack_signs(const float* values, int64_t n, uint8_t* code) {
  constexpr int step = greater(width, 8);
  int64_t j = 0;
  for (; j + step <= n; j += step) {
    uint32_t mask = 0;
    BITFOLD_UNROLL
    for (int lane = 0; lane < step; lane += width) {
      mask |= less_mask(Floats{}, load(values + j + lane)) << lane;
    }
    // The first value goes in the highest bit, so each pair, nibble and byte is mirrored.
    mask = (mask & 0x5555) << 1 | (mask >> 1 & 0x5555);
    mask = (mask & 0x3333) << 2 | (mask >> 2 & 0x3333);
    mask = (mask & 0x0f0f) << 4 | (mask >> 4 & 0x0f0f);
    for (int byte = 0; byte < step / 8; ++byte) code[j / 8 + byte] = mask >> 8 * byte;
  }
  for (; j < n; ++j) {
    if (j % 8 == 0) code[j / 8] = 0;
    code[j / 8] |= (values[j] > 0) << (7 - j % 8);
  }
}

}  // namespace

const Kernels kernels = {
    panel_vectors * width, centre<float>,   centre<double>, centre<uint8_t>, multiply_tile,
    multiply_row,          multiply_sparse, accumulate,     all_finite,      pack_signs,
};

}  // namespace bitfold::linear::BITFOLD_LEVEL
