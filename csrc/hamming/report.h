// The last step of both scans: from a block of distances to a sink. Per-level code.
#pragma once

#include "hamming/kernels.h"
#include "simd/bits.h"

namespace bitfold::hamming::BITFOLD_LEVEL {

using namespace bitfold::BITFOLD_LEVEL;

// `distances` belong to the run's rows from `row` on. Those past its end are ignored.
BITFOLD_INLINE void report(const Run& run, int64_t row, const int32_t* distances, Sink& sink) {
  const Words bound = splat(sink.bound);
  uint64_t hits = 0;
  BITFOLD_UNROLL
  for (int i = 0; i < block_rows; i += lanes<int32_t>) {
    hits |= uint64_t{less_mask(load(distances + i), bound)} << i;
  }
  const int64_t remaining = run.codes.rows - row, first = run.first + row;
  if (remaining < block_rows) hits &= (uint64_t{1} << remaining) - 1;
  if (run.mask) hits &= run.mask[first / block_rows];
  if (hits) sink.take(first, hits, distances);
}

}  // namespace bitfold::hamming::BITFOLD_LEVEL
