// Matrix products through a BLAS that the host program may supply. In Python that is SciPy's.
#pragma once

#include "core/views.h"

namespace bitfold::blas {

enum class Op { plain, transposed };

// out += op(left) * right. A BLAS must be installed, no matrix is empty, and each size fits an int.
void add_product(Matrix<const double> left, Op op, Matrix<const double> right, Matrix<double> out);

using Product = decltype(&add_product);

void install(Product product);

// BLAS is built with integers of 32 or of 64 bits.
template <typename Int>
using Dgemm = void (*)(char*, char*, Int*, Int*, Int*, double*, double*, Int*, double*, Int*,
                       double*, double*, Int*);

// The product by this dgemm, with the integers that it declares. It replaces an earlier one's.
template <typename Int>
Product product_by(Dgemm<Int> given) {
  static Dgemm<Int> dgemm;
  dgemm = given;
  return [](Matrix<const double> left, Op op, Matrix<const double> right, Matrix<double> out) {
    // BLAS is column-major, so it is asked for the transpose: out' += right' op(left)'.
    char op_left = op == Op::plain ? 'N' : 'T', op_right = 'N';
    Int rows = out.rows, cols = right.cols, depth = right.rows;
    Int left_stride = left.stride, right_stride = right.stride, out_stride = out.stride;
    double one = 1;
    dgemm(&op_right, &op_left, &cols, &rows, &depth, &one, const_cast<double*>(right.data),
          &right_stride, const_cast<double*>(left.data), &left_stride, &one, out.data, &out_stride);
  };
}

}  // namespace bitfold::blas
