#include "linear/products.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "core/aligned.h"

namespace bitfold::linear {
namespace {

constexpr double nanoseconds_per_dense_term = 0.03;
constexpr double nanoseconds_per_sparse_term = 0.2;
constexpr int64_t min_rows_for_panels = 2 * tile_rows;
constexpr int64_t sparse_panel_cols = 64;
constexpr int64_t min_uses_for_panels = 16;  // of each row of a sparse product's dense factor
constexpr int64_t block_floats = 1 << 15;    // A block of centred rows stays in the L2 cache.

Centre<float> centre_for(const Kernels& kernels, const float*) { return kernels.centre_float; }
Centre<double> centre_for(const Kernels& kernels, const double*) { return kernels.centre_double; }
Centre<uint8_t> centre_for(const Kernels& kernels, const uint8_t*) { return kernels.centre_byte; }

// Stores the `n` projections of a row, and returns whether they are finite.
bool emit(const Kernels& kernels, const float* values, int64_t n, int64_t row, Output output) {
  if (output.values) {
    std::copy_n(values, n, output.values + row * n);
  } else {
    kernels.pack_signs(values, n, output.codes + row * divide_up(n, 8));
  }
  return kernels.all_finite(values, n);
}

// The weights as contiguous panels of `panel_cols` columns, the last one padded with zeros.
AlignedArray<float> to_panels(Matrix<const float> weights, int64_t panel_cols) {
  AlignedArray<float> panels(weights.rows * round_up(weights.cols, panel_cols));
  float* to = panels.data();
  for (int64_t first = 0; first < weights.cols; first += panel_cols) {
    const int64_t count = std::min(panel_cols, weights.cols - first);
    for (int64_t j = 0; j < weights.rows; ++j, to += panel_cols) {
      std::fill(std::copy_n(weights.row(j) + first, count, to), to + panel_cols, 0.0f);
    }
  }
  return panels;
}

template <typename T>
bool project_each(const Kernels& kernels, Matrix<const T> rows, Centring centring,
                  Matrix<const float> weights, Output output) {
  const std::unique_ptr<float[]> scratch(new float[rows.cols + weights.cols]);
  float *centred = scratch.get(), *values = centred + rows.cols;
  bool finite = true;
  for (int64_t i = 0; i < rows.rows; ++i) {
    centre_for(kernels, rows.data)(rows.row(i), rows.cols, centring, centred);
    kernels.multiply_row(centred, weights, values);
    finite &= emit(kernels, values, weights.cols, i, output);
  }
  return finite;
}

// Runs body(begin, end) over the rows, in tasks of about a tenth of a millisecond.
template <typename T, typename Body>
void for_sparse_rows(Context& context, Csr<T> rows, int64_t n_outputs, Body&& body) {
  const double n_terms = static_cast<double>(rows.offsets[rows.rows] + rows.rows + 1) * n_outputs;
  const double nanoseconds = n_terms * nanoseconds_per_sparse_term;
  const auto grain = static_cast<int64_t>(rows.rows * 1e5 / (nanoseconds + 1)) + 1;
  parallel_ranges(context, rows.rows, grain, context.workers_for(nanoseconds),
                  [&](int64_t begin, int64_t end, int) { body(begin, end); });
}

}  // namespace

template <typename T>
bool project(Context& context, Matrix<const T> rows, Centring centring, Matrix<const float> weights,
             Output output) {
  const Kernels& kernels = linear::kernels();
  if (rows.rows < min_rows_for_panels && weights.cols >= kernels.panel_cols) {
    return project_each(kernels, rows, centring, weights, output);
  }
  const AlignedArray<float> panels = to_panels(weights, kernels.panel_cols);
  const int64_t n_features = rows.cols, n_values = round_up(weights.cols, kernels.panel_cols);
  // An odd number of cache lines a row keeps a tile's rows out of each other's cache sets.
  const int64_t stride = round_up(n_features, 32) + 16;
  const int64_t block_rows =
      tile_rows * std::clamp<int64_t>(block_floats / (tile_rows * stride), 4, 16);
  const int n_workers =
      context.workers_for(nanoseconds_per_dense_term * rows.rows * n_features * n_values);
  const int64_t worker_floats = round_up(block_rows * (stride + n_values), 16);
  const AlignedArray<float> scratch(n_workers * worker_floats);

  std::atomic<bool> finite{true};
  const auto project_block = [&](int64_t begin, int64_t end, int worker) {
    const int64_t count = end - begin, padded = round_up(count, tile_rows);
    const Matrix<float> centred{scratch.data() + worker * worker_floats, padded, n_features,
                                stride};
    const Matrix<float> values{centred.row(block_rows), padded, n_values, n_values};
    for (int64_t i = 0; i < count; ++i) {
      centre_for(kernels, rows.data)(rows.row(begin + i), n_features, centring, centred.row(i));
    }
    std::fill(centred.row(count), centred.row(padded), 0.0f);
    for (int64_t first = 0; first < n_values; first += kernels.panel_cols) {
      for (int64_t i = 0; i < padded; i += tile_rows) {
        kernels.multiply_tile(centred.slice(i, tile_rows), panels.data() + first * n_features,
                              {values.row(i) + first, tile_rows, kernels.panel_cols, n_values});
      }
    }
    for (int64_t i = 0; i < count; ++i) {
      if (!emit(kernels, values.row(i), weights.cols, begin + i, output)) finite = false;
    }
  };
  parallel_ranges(context, rows.rows, block_rows, n_workers, project_block);
  return finite;
}

template <typename T>
bool project(Context& context, Csr<T> rows, double scale, const double* origin,
             Matrix<const float> weights, Output output) {
  const Kernels& kernels = linear::kernels();
  std::atomic<bool> finite{true};
  for_sparse_rows(context, rows, weights.cols, [&](int64_t begin, int64_t end) {
    // The mean cancels only at the end of a sum, so the sums are in double.
    std::vector<double> sums(weights.cols);
    std::vector<float> values(weights.cols);
    for (int64_t i = begin; i < end; ++i) {
      std::copy_n(origin, weights.cols, sums.begin());
      for (int64_t j = rows.offsets[i]; j < rows.offsets[i + 1]; ++j) {
        kernels.accumulate(rows.values[j] * scale, weights.row(rows.columns[j]), weights.cols,
                           sums.data());
      }
      std::copy(sums.begin(), sums.end(), values.begin());
      if (!emit(kernels, values.data(), weights.cols, i, output)) finite = false;
    }
  });
  return finite;
}

void multiply(Context& context, Csr<float> left, Matrix<const float> right, Matrix<float> out) {
  const Kernels& kernels = linear::kernels();
  if (left.offsets[left.rows] < min_uses_for_panels * right.rows) {
    for_sparse_rows(context, left, right.cols, [&](int64_t begin, int64_t end) {
      kernels.multiply_sparse(left, begin, right, out.slice(begin, end - begin));
    });
    return;
  }
  // A few columns at a time, copied onto whole cache lines, stay cached and fill whole vectors.
  const AlignedArray<float> copy(right.rows * round_up(lesser(right.cols, sparse_panel_cols), 16));
  for (int64_t first = 0; first < right.cols; first += sparse_panel_cols) {
    const int64_t count = lesser(right.cols - first, sparse_panel_cols);
    const int64_t padded = round_up(count, 16);
    for (int64_t j = 0; j < right.rows; ++j) {
      float* row = copy.data() + j * padded;
      std::fill(std::copy_n(right.row(j) + first, count, row), row + padded, 0.0f);
    }
    const Matrix<const float> panel{copy.data(), right.rows, padded, padded};
    for_sparse_rows(context, left, padded, [&](int64_t begin, int64_t end) {
      float sums[sparse_panel_cols];
      for (int64_t i = begin; i < end; ++i) {
        kernels.multiply_sparse(left, i, panel, {sums, 1, padded, padded});
        std::copy_n(sums, count, out.row(i) + first);
      }
    });
  }
}

template bool project(Context&, Matrix<const float>, Centring, Matrix<const float>, Output);
template bool project(Context&, Matrix<const double>, Centring, Matrix<const float>, Output);
template bool project(Context&, Matrix<const uint8_t>, Centring, Matrix<const float>, Output);
template bool project(Context&, Csr<float>, double, const double*, Matrix<const float>, Output);
template bool project(Context&, Csr<double>, double, const double*, Matrix<const float>, Output);

}  // namespace bitfold::linear
