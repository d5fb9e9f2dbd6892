// Products of codes with a query of bytes. Compiled once per instruction set.
#pragma once

#include "core/simd.h"
#include "hamming/sink.h"

namespace bitfold::hamming {

constexpr int64_t widest_vector = 64;

// The bytes that a code is padded to: a power of two, or whole vectors.
BITFOLD_INLINE constexpr int64_t span_of(int64_t n_bytes) {
  int64_t span = 4;
  while (span < lesser(n_bytes, widest_vector)) span *= 2;
  return round_up(n_bytes, span);
}

struct WeightedKernels {
  // Bit i tells whether code i, of the first block_rows, has a product of at least `least`.
  // `weights` has 8 rows of whole vectors, one for each bit of a byte from the lowest. In each, the
  // weights of a code's bytes repeat every `span`.
  uint64_t (*products_from)(Codes codes, const int8_t* weights, int64_t span, int32_t least);
};
BITFOLD_DISPATCH(WeightedKernels, weighted_kernels)

}  // namespace bitfold::hamming
