// Hamming distance in which each bit has a small weight. Compiled once per instruction set.
#pragma once

#include "core/simd.h"
#include "hamming/sink.h"

namespace bitfold {

using hamming::Codes;

// Each word of a code has this many words of weights, one for each binary digit of them.
constexpr int n_planes = 3;

struct WeighKernels {
  // Weighs each bit by the size of its projection, and returns the sum of the weights.
  int64_t (*slice)(const float* projections, int64_t n_bits, uint64_t* planes);
  void (*mismatches)(const uint8_t* query, const uint64_t* planes, Codes codes, const int64_t* rows,
                     int64_t n_rows, int32_t* distances);
};
BITFOLD_DISPATCH(WeighKernels, weigh_kernels)

}  // namespace bitfold
