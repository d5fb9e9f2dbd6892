// Rearrangements of 32-bit lanes, written once for every width.
#pragma once

#include "simd/vector.h"

namespace bitfold::BITFOLD_LEVEL {

// Lane i of the result is lane Pattern::from(i) of a and b, end to end.
template <typename Pattern, typename V, int... i>
BITFOLD_INLINE V shuffled(V a, V b) {
  if constexpr (sizeof...(i) < lanes<float>) {
    return shuffled<Pattern, V, i..., sizeof...(i)>(a, b);
  } else {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, Pattern::from(i)...);
#else
    return __builtin_shuffle(a, b, Vector<int32_t>{Pattern::from(i)...});
#endif
  }
}

// One half of a and of b, in turn.
template <int half>
struct Interleave {
  static BITFOLD_INLINE constexpr int from(int i) {
    return half * lanes<float> / 2 + i / 2 + i % 2 * lanes<float>;
  }
};

// The even lanes, or the odd ones.
template <int parity>
struct EveryOther {
  static BITFOLD_INLINE constexpr int from(int i) { return 2 * i + parity; }
};

// The last lane of a, then all but the last of b.
struct ShiftIn {
  static BITFOLD_INLINE constexpr int from(int i) { return lanes<float> - 1 + i; }
};

// The sum of each n lanes in turn, of n vectors end to end.
template <int n, typename V>
BITFOLD_INLINE V lane_sums(const V* vectors) {
  if constexpr (n == 1) {
    return *vectors;
  } else {
    const V a = lane_sums<n / 2>(vectors), b = lane_sums<n / 2>(vectors + n / 2);
    return shuffled<EveryOther<0>>(a, b) + shuffled<EveryOther<1>>(a, b);
  }
}

// Lane j of vector i changes places with lane i of vector j.
template <typename V>
BITFOLD_INLINE void transpose(V (&square)[lanes<float>]) {
  constexpr int half = lanes<float> / 2;
  BITFOLD_UNROLL for (int round = 1; round <= half; round *= 2) {
    V next[2 * half];
    BITFOLD_UNROLL for (int i = 0; i < half; ++i) {
      next[2 * i] = shuffled<Interleave<0>>(square[i], square[half + i]);
      next[2 * i + 1] = shuffled<Interleave<1>>(square[i], square[half + i]);
    }
    BITFOLD_UNROLL for (int i = 0; i < 2 * half; ++i) square[i] = next[i];
  }
}

// From groups of four floats to a vector of their first, one of their second, and so on.
BITFOLD_INLINE void deinterleave(const float* groups, Vector<float> (&fields)[4]) {
  Vector<float> even[2], odd[2];
  BITFOLD_UNROLL for (int i = 0; i < 2; ++i) {
    const auto a = load(groups + 2 * i * lanes<float>),
               b = load(groups + (2 * i + 1) * lanes<float>);
    even[i] = shuffled<EveryOther<0>>(a, b);
    odd[i] = shuffled<EveryOther<1>>(a, b);
  }
  fields[0] = shuffled<EveryOther<0>>(even[0], even[1]);
  fields[1] = shuffled<EveryOther<0>>(odd[0], odd[1]);
  fields[2] = shuffled<EveryOther<1>>(even[0], even[1]);
  fields[3] = shuffled<EveryOther<1>>(odd[0], odd[1]);
}

}  // namespace bitfold::BITFOLD_LEVEL
