#include "core/blas.h"

#include <atomic>

namespace bitfold::blas {
namespace {

std::atomic<Product> installed{nullptr};

}  // namespace

void install(Product product) { installed = product; }

void add_product(Matrix<const double> left, Op op, Matrix<const double> right, Matrix<double> out) {
  installed.load()(left, op, right, out);
}

}  // namespace bitfold::blas
