// Distances from a query that is not rounded to bits: the sum of the sizes of its numbers whose
// signs a code does not match.
#pragma once

#include <vector>

#include "core/aligned.h"
#include "hamming/weighted_kernels.h"

namespace bitfold::hamming {

// Products with the query rounded to bytes rule most codes out, and the others are summed exactly.
class Weights {
 public:
  // Throws std::invalid_argument for NaN and infinity.
  Weights(const float* query, int64_t n_bits);

  int64_t n_bytes() const { return n_bytes_; }

  // Calls visit(row, distance) for each code that is no farther than worst(), and for some others.
  template <typename Worst, typename Visit>
  void scan(Codes codes, Worst&& worst, Visit&& visit) const {
    const WeightedKernels& kernels = weighted_kernels();
    for (int64_t first = 0; first < codes.rows; first += block_rows) {
      const Codes rest = codes.slice(first, codes.rows - first);
      const uint64_t near =
          kernels.products_from(rest, bytes_.data(), span_, least_product(worst()));
      for_each_bit(near, [&](int i) { visit(first + i, distance(rest.row(i))); });
    }
  }

 private:
  float distance(const uint8_t* code) const;
  int32_t least_product(float distance) const;

  int64_t n_bytes_, span_;
  std::vector<double> nibble_sums_;  // 16 for each half of a byte
  AlignedArray<int8_t> bytes_;       // as products_from takes them
  double step_ = 1;
  double least_of_no_product_ = 0;  // the least distance of a code whose product is 0
};

}  // namespace bitfold::hamming
