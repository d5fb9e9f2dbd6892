#include "hsd/objective.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/aligned.h"
#include "core/blas.h"
#include "hsd/kernels.h"

namespace bitfold::hsd {
namespace {

using blas::Op;

// The right factor of several products. For our own kernel it is packed into panels, once.
class Factor {
 public:
  Factor(Matrix<const double> matrix, bool by_blas)
      : matrix_(matrix),
        by_blas_(by_blas),
        panels_(by_blas ? 0 : matrix.rows * padded(matrix.cols)) {
    if (!by_blas) kernels().pack(matrix, panels_.data());
  }

  // An output's rows need this much room.
  static int64_t padded(int64_t cols) { return round_up(cols, kernels().panel_cols); }

  // out += op(left) * this, in the columns from `first` on, where a panel starts.
  void add_product(Matrix<const double> left, Op op, Matrix<double> out, int64_t first = 0) const {
    const int64_t depth = matrix_.rows, cols = matrix_.cols - first;
    out = {out.data + first, out.rows, padded(cols), out.stride};
    if (by_blas_) {
      return blas::add_product(left, op, {matrix_.data + first, depth, cols, matrix_.stride}, out);
    }
    const Strided strided = op == Op::plain ? Strided{left.data, out.rows, depth, left.stride, 1}
                                            : Strided{left.data, out.rows, depth, 1, left.stride};
    kernels().add_product(strided, panels_.data() + first * depth, out);
  }

 private:
  Matrix<const double> matrix_;
  bool by_blas_;
  AlignedArray<double> panels_;
};

}  // namespace

double objective(Context& context, Matrix<const double> L, Matrix<const double> H, double beta,
                 Matrix<double> gradient, bool by_blas) {
  const Kernels& kernels = hsd::kernels();
  const int64_t d = H.rows, c = H.cols, padded = Factor::padded(c);
  // Our kernel needs a task's rows of L to stay in the L2 cache. BLAS repacks H for each task.
  const int64_t task_rows = by_blas ? 1024 : 48, gram_rows = by_blas ? 128 : 48;
  const auto workers_for = [&](double n_products) { return context.workers_for(n_products / 25); };
  const Factor times_h(H, by_blas);

  // M = H' H - I. It is symmetric, so only the blocks from the diagonal rightwards are multiplied.
  std::vector<double> m_values(c * padded);
  const Matrix<double> M = {m_values.data(), c, c, padded};
  parallel_ranges(context, c, gram_rows, workers_for(d * c * c), [&](int64_t i, int64_t end, int) {
    times_h.add_product({H.data + i, d, end - i, H.stride}, Op::transposed, M.slice(i, end - i), i);
    for (int64_t j = end; j < c; ++j) {
      for (int64_t row = i; row < end; ++row) M.row(j)[row] = M.row(row)[j];
    }
  });
  for (int64_t i = 0; i < c; ++i) M.row(i)[i] -= 1;
  const double penalty = beta * kernels.inner_product(M, M);
  kernels.scale(M, 2 * beta, M);
  const Factor times_m(M, by_blas);

  // The traces are added in order, so that the thread count cannot change the value.
  std::vector<double> traces(divide_up(d, task_rows));
  const int n_workers = workers_for(d * c * (d + c));
  parallel_ranges(context, d, task_rows, n_workers, [&](int64_t begin, int64_t end, int) {
    const int64_t n = end - begin;
    const AlignedArray<double> values(n * padded);
    const Matrix<double> half = {values.data(), n, c, padded};
    std::fill_n(half.data, n * padded, 0.0);
    times_h.add_product(L.slice(begin, n), Op::plain, half);
    traces[begin / task_rows] = kernels.inner_product(H.slice(begin, n), half);
    times_m.add_product(H.slice(begin, n), Op::plain, half);
    kernels.scale(half, 2, gradient.slice(begin, n));
  });
  return std::accumulate(traces.begin(), traces.end(), penalty);
}

}  // namespace bitfold::hsd
