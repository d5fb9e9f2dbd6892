// The sums behind every float distance. They give the same bits at every level.
#pragma once

#include "simd/vector.h"

namespace bitfold::BITFOLD_LEVEL {

// Makes the compiler finish a value in a register. A product that passes through is not fused
// with a sum, which would round differently from level to level.
template <typename V>
BITFOLD_INLINE V settled(V value) {
#if defined(BITFOLD_EMULATED)
  asm("" : "+m"(value));
#elif defined(__x86_64__)
  asm("" : "+v"(value));
#elif defined(__aarch64__)
  asm("" : "+w"(value));
#endif
  return value;
}

// Compilers widen narrow integers well only from a plain loop.
template <int n, typename Narrow>
BITFOLD_INLINE Vector<int32_t, 4 * n> load_widened(const Narrow* from) {
  Vector<int32_t, 4 * n> words;
  for (int i = 0; i < n; ++i) words[i] = from[i];
  return words;
}

// `bytes` bytes of T, from as many values of any stored type.
template <typename T, int bytes, typename Stored>
BITFOLD_INLINE Vector<T, bytes> load_as(const Stored* from) {
  constexpr int n = bytes / sizeof(T);
  using Result = Vector<T, bytes>;
  if constexpr (__is_same(Stored, Float16)) {
    using Floats = Vector<float, 4 * n>;
    using Bits = Vector<uint32_t, 4 * n>;
    const auto words = load_widened<n>(reinterpret_cast<const uint16_t*>(from));
    const auto size = words & 0x7fff;
    const Floats tiny = __builtin_convertvector(size, Floats) * 0x1p-24f;
    const Bits bits = size < 0x400 ? (Bits)tiny : ((Bits)size << 13) + (112 << 23);
    return __builtin_convertvector((Floats)(bits | (Bits)(words ^ size) << 16), Result);
  } else if constexpr (sizeof(Stored) == 1) {
    return __builtin_convertvector(load_widened<n>(from), Result);
  } else {
    return __builtin_convertvector(read<Vector<Stored, n * sizeof(Stored)>>(from), Result);
  }
}

// The sum of term(a[i], b[i]), in T. Its relative error is below (n / 16 + 16) epsilon if no term
// is negative. Term i always goes to sum i % (128 / sizeof(T)), whatever the width of a register.
template <typename T, typename A, typename B, typename Term>
BITFOLD_INLINE double sum_terms(const A* a, const B* b, int64_t n, Term term) {
  constexpr int bytes = lesser(vector_bytes, 32), parts = 32 / bytes, step = 32 / sizeof(T);
  int64_t i = 0;
  const auto add_next = [&](auto& sum) __attribute__((always_inline)) {
    sum += settled(term(load_as<T, sizeof sum>(a + i), load_as<T, sizeof sum>(b + i)));
    i += sizeof sum / sizeof(T);
  };
  Vector<T> wide[128 / vector_bytes] = {};
  while (i + 4 * step <= n) {
    BITFOLD_UNROLL for (Vector<T>& sum : wide) add_next(sum);
  }
  Vector<T, bytes> sums[4][parts], joined[parts];
  __builtin_memcpy(sums, wide, sizeof sums);
  BITFOLD_UNROLL for (int s = 0; s < 3; ++s) {
    if (i + step > n) break;
    BITFOLD_UNROLL for (int part = 0; part < parts; ++part) add_next(sums[s][part]);
  }
  BITFOLD_UNROLL for (int part = 0; part < parts; ++part) {
    joined[part] = (sums[0][part] + sums[1][part]) + (sums[2][part] + sums[3][part]);
  }
  using Half = Vector<T, 16>;
  const Half half = read<Half>(joined) + read<Half>(reinterpret_cast<const char*>(joined) + 16);
  using Pair = Vector<double, 16>;
  Pair pair;
  if constexpr (sizeof(T) == 4) {
    pair = Pair{half[0], half[1]} + Pair{half[2], half[3]};
  } else {
    pair = half;
  }
  double total = pair[0] + pair[1];
  for (; i < n; ++i) total += settled(term(value_of(a[i]), value_of(b[i])));
  return total;
}

template <typename T, typename A, typename B>
BITFOLD_INLINE double squared_distance(const A* a, const B* b, int64_t n) {
  return sum_terms<T>(
      a, b, n, [](auto x, auto y) __attribute__((always_inline)) { return (x - y) * (x - y); });
}

template <typename T, typename A, typename B>
BITFOLD_INLINE double dot_product(const A* a, const B* b, int64_t n) {
  return sum_terms<T>(a, b, n, [](auto x, auto y) __attribute__((always_inline)) { return x * y; });
}

}  // namespace bitfold::BITFOLD_LEVEL
