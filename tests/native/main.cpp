#include "check.h"
#include "core/blas.h"
#include "core/simd.h"

namespace {

// A stand-in for BLAS, which reads its sizes at its own width.
template <typename Int>
void dgemm(char*, char* op_b, Int* m, Int* n, Int* k, double* alpha, double* a, Int* a_step,
           double* b, Int* b_step, double*, double* c, Int* c_step) {
  for (Int i = 0; i < *m; ++i) {
    for (Int j = 0; j < *n; ++j) {
      for (Int l = 0; l < *k; ++l) {
        const double factor = *op_b == 'N' ? b[l + j * *b_step] : b[j + l * *b_step];
        c[i + j * *c_step] += *alpha * a[i + l * *a_step] * factor;
      }
    }
  }
}

template <typename Int>
void check_blas() {
  namespace blas = bitfold::blas;
  blas::install(blas::product_by(dgemm<Int>));
  const double left[] = {1, 2}, right[] = {1, 2, 3, 4, 5, 6};
  std::vector<double> out = {100, 0, 0};
  blas::add_product({left, 1, 2, 2}, blas::Op::plain, {right, 2, 3, 3}, {out.data(), 1, 3, 3});
  blas::add_product({left, 2, 1, 1}, blas::Op::transposed, {right, 2, 3, 3}, {out.data(), 1, 3, 3});
  EXPECT(out == std::vector<double>{118, 24, 30});
}

}  // namespace

int main() {
  const bitfold_api& api = *bitfold_get_api();
  EXPECT(bitfold_linked_api(BITFOLD_API_VERSION + 1) == nullptr);
  check_blas<int32_t>();
  check_blas<int64_t>();
  for (const bitfold::Simd level : bitfold::simd_levels) {
    if (!bitfold::cpu_supports(level)) continue;
    bitfold::use_simd(bitfold::simd_name(level));
    std::printf("level %s\n", api.simd());
    check_hamming(api);
    check_graphs(api);
  }
  std::printf("%ld passed, %ld failed\n", n_passed, n_failed);
  return n_failed != 0;
}
