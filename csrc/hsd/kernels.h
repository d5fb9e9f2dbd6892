// The loops inside HSD's gradient, compiled once per instruction set.
#pragma once

#include "core/simd.h"
#include "core/views.h"

namespace bitfold::hsd {

// A matrix with any steps, so that a transpose needs no copy.
struct Strided {
  const double* data;
  int64_t rows, cols;
  int64_t row_step, col_step;
};

struct Kernels {
  int panel_cols;

  // Stores a matrix as panels: each holds panel_cols columns, row by row, filled up with zeros.
  void (*pack)(Matrix<const double> matrix, double* panels);

  // out += left * right. `right` is packed, and `out` is a whole number of panels wide.
  void (*add_product)(Strided left, const double* right, Matrix<double> out);

  double (*inner_product)(Matrix<const double> a, Matrix<const double> b);
  void (*scale)(Matrix<const double> matrix, double factor, Matrix<double> out);
};
BITFOLD_DISPATCH(Kernels, kernels)

}  // namespace bitfold::hsd
