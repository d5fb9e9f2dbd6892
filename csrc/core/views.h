// Non-owning views of the caller's arrays.
#pragma once

#include <cstdint>

// For every function in a header that per-level sources include. An out-of-line copy compiled with
// AVX-512 flags could win at link time, and crash an older CPU.
#define BITFOLD_INLINE inline __attribute__((always_inline))

namespace bitfold {

using std::int16_t, std::int32_t, std::int64_t, std::int8_t;
using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

template <typename T>
BITFOLD_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
BITFOLD_INLINE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

BITFOLD_INLINE constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
BITFOLD_INLINE constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

// A finite IEEE half, which C++17 has no type for.
struct Float16 {
  uint16_t bits;
};

template <typename T>
BITFOLD_INLINE double value_of(T value) {
  return value;
}

BITFOLD_INLINE double value_of(Float16 half) {
  const int exponent = half.bits >> 10 & 31;
  const int64_t fraction = half.bits & 1023;
  const double size = (exponent ? (fraction + 1024) << (exponent - 1) : fraction) * 0x1p-24;
  return half.bits >> 15 ? -size : size;
}

// Row-major. `stride` counts elements from one row to the next.
template <typename T>
struct Matrix {
  T* data;
  int64_t rows;
  int64_t cols;
  int64_t stride;

  BITFOLD_INLINE T* row(int64_t i) const { return data + i * stride; }
  BITFOLD_INLINE Matrix slice(int64_t first, int64_t count) const {
    return {row(first), count, cols, stride};
  }
  BITFOLD_INLINE operator Matrix<const T>() const { return {data, rows, cols, stride}; }
};

// Compressed sparse rows: row i holds the entries from offsets[i] up to offsets[i + 1].
template <typename T>
struct Csr {
  const int64_t* offsets;
  const int32_t* columns;
  const T* values;
  int64_t rows;
  int64_t cols;
};

}  // namespace bitfold
