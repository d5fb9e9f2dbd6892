// What a Hamming scan reads, and what it reports to.
#pragma once

#include "core/bits.h"

namespace bitfold::hamming {

// One packed code a row.
using Codes = Matrix<const uint8_t>;

// Distances are counted in 16 bits, with room for a bound above the largest.
constexpr int64_t max_code_bytes = 8191;
constexpr int32_t no_bound = 8 * max_code_bytes + 1;

// Codes are reported in blocks of this many, one bit of a mask each.
constexpr int block_rows = 64;

// Receives one query's hits, in the order of the codes.
class Sink {
 public:
  // Only distances below this are hits. `take` may lower it.
  int32_t bound = no_bound;

  // For each set bit i of `hits`, the code at position first + i lies at distances[i]. `first` is
  // a multiple of block_rows, `hits` is never 0, and all block_rows distances may be read.
  virtual void take(int64_t first, uint64_t hits, const int32_t* distances) = 0;

 protected:
  ~Sink() = default;
};

}  // namespace bitfold::hamming
