#include "hamming/weighted_kernels.h"

#include "simd/bytes.h"
#include "simd/shuffle.h"

namespace bitfold::hamming::BITFOLD_LEVEL {
namespace {

using namespace bitfold::BITFOLD_LEVEL;
using Ints = Vector<int32_t>;

constexpr int width = lanes<int32_t>;

// The products of `width` codes that lie `span` bytes apart, which fill n vectors.
template <int n>
BITFOLD_INLINE Ints short_products(const uint8_t* codes, const int8_t* weights) {
  Ints sums[n];
  BITFOLD_UNROLL for (int i = 0; i < n; ++i) {
    sums[i] = add_field_products<1>(Ints{}, load(codes + i * vector_bytes), weights, widest_vector);
  }
  return lane_sums<n>(sums);
}

// Codes that share a vector. Unless they fill their spans, they are first copied so that they do.
template <int span>
uint64_t short_codes(Codes codes, const int8_t* weights, int32_t least) {
  uint8_t padded[block_rows * span];
  const uint8_t* block = codes.data;
  const int64_t count = lesser<int64_t>(codes.rows, block_rows);
  if (codes.cols != span || codes.stride != span || count < block_rows) {
    // Bytes past a code's end have no weight, and may be read if more codes follow.
    const int64_t n_whole =
        lesser(count, greater<int64_t>(0, codes.rows - divide_up(span - codes.cols, codes.stride)));
    for (int64_t i = 0; i < n_whole; ++i) __builtin_memcpy(padded + i * span, codes.row(i), span);
    __builtin_memset(padded + n_whole * span, 0, (round_up(count, width) - n_whole) * span);
    for (int64_t i = n_whole; i < count; ++i)
      __builtin_memcpy(padded + i * span, codes.row(i), codes.cols);
    block = padded;
  }
  uint64_t below = 0;
  for (int first = 0; first < count; first += width) {
    below |=
        uint64_t{less_mask(short_products<span / 4>(block + first * span, weights), splat(least))}
        << first;
  }
  return below;
}

uint64_t long_codes(Codes codes, const int8_t* weights, int64_t stride, int32_t least) {
  const int64_t count = lesser<int64_t>(codes.rows, block_rows),
                n_whole = codes.cols / vector_bytes * vector_bytes;
  uint64_t below = 0;
  for (int first = 0; first < count; first += width) {
    Ints sums[width] = {};
    for (int i = 0; i < width && first + i < count; ++i) {
      const uint8_t* code = codes.row(first + i);
      Ints sum{};
      for (int64_t at = 0; at < n_whole; at += vector_bytes) {
        sum = add_field_products<1>(sum, load(code + at), weights + at, stride);
      }
      if (n_whole < codes.cols) {
        Vector<uint8_t> rest{};
        if (first + i + 1 < codes.rows && codes.stride >= vector_bytes) {
          rest = load(code + n_whole);
        } else {
          __builtin_memcpy(&rest, code + n_whole, codes.cols - n_whole);
        }
        sum = add_field_products<1>(sum, rest, weights + n_whole, stride);
      }
      sums[i] = sum;
    }
    below |= uint64_t{less_mask(lane_sums<width>(sums), splat(least))} << first;
  }
  return below;
}

template <int span = 4>
BITFOLD_INLINE uint64_t below_least(Codes codes, const int8_t* weights, int64_t given,
                                    int32_t least) {
  if constexpr (span <= vector_bytes) {
    if (given == span) return short_codes<span>(codes, weights, least);
    return below_least<2 * span>(codes, weights, given, least);
  } else {
    return long_codes(codes, weights, round_up(given, widest_vector), least);
  }
}

uint64_t products_from(Codes codes, const int8_t* weights, int64_t span, int32_t least) {
  const uint64_t present = ~uint64_t{0} >> (block_rows - lesser<int64_t>(codes.rows, block_rows));
  return present & ~below_least(codes, weights, span, least);
}

}  // namespace

const WeightedKernels weighted_kernels = {products_from};

}  // namespace bitfold::hamming::BITFOLD_LEVEL
