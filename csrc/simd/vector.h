// Vectors of the level's width, for sources that are compiled once per instruction set.
//
// These are GCC and Clang vector types: operators, comparisons, `?:` and `v[i]` work lane by lane,
// a cast keeps the bits, and `a * b + c` is fused where the level can. Everything in such a source
// goes inside `namespace BITFOLD_LEVEL`, and uses no inline code from the standard library.
#pragma once

#include "core/views.h"

#if defined(BITFOLD_AVX512) || defined(BITFOLD_AVX2)
#include <immintrin.h>
#elif defined(BITFOLD_NEON)
#include <arm_neon.h>
#endif

// Small loops over registers must be unrolled, or their arrays live on the stack.
#define BITFOLD_UNROLL _Pragma("GCC unroll 32")

namespace bitfold::BITFOLD_LEVEL {

#if defined(BITFOLD_AVX512)
constexpr int vector_bytes = 64, n_registers = 32;
#elif defined(BITFOLD_AVX2)
constexpr int vector_bytes = 32, n_registers = 16;
#elif defined(BITFOLD_NEON)
constexpr int vector_bytes = 16, n_registers = 32;
#else
constexpr int vector_bytes = 16, n_registers = 16;
#endif

template <typename T, int bytes>
struct VectorOf {
  typedef T type __attribute__((vector_size(bytes)));
};

template <typename T, int bytes = vector_bytes>
using Vector = typename VectorOf<T, bytes>::type;

template <typename T>
constexpr int lanes = vector_bytes / sizeof(T);

// Reads any type from an address with any alignment.
template <typename Value>
BITFOLD_INLINE Value read(const void* from) {
  Value value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
BITFOLD_INLINE Vector<T> load(const T* from) {
  return read<Vector<T>>(from);
}

template <typename T>
BITFOLD_INLINE void store(T* to, Vector<T> value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <typename T>
BITFOLD_INLINE Vector<T> splat(T value) {
  return value - Vector<T>{};  // Unlike x + 0, the compiler may drop x - 0.
}

template <typename V>
BITFOLD_INLINE V lane_min(V a, V b) {
  return a < b ? a : b;
}

template <typename V>
BITFOLD_INLINE V lane_max(V a, V b) {
  return a > b ? a : b;
}

template <typename T, int bytes = vector_bytes>
BITFOLD_INLINE T lane_sum(Vector<T, bytes> v) {
  if constexpr (bytes == 2 * sizeof(T)) {
    return v[0] + v[1];
  } else {
    using Half = Vector<T, bytes / 2>;
    const char* halves = reinterpret_cast<const char*>(&v);
    return lane_sum<T, bytes / 2>(read<Half>(halves) + read<Half>(halves + bytes / 2));
  }
}

template <int bytes = vector_bytes>
BITFOLD_INLINE float lane_least(Vector<float, bytes> v) {
  if constexpr (bytes == 2 * sizeof(float)) {
    return lesser(v[0], v[1]);
  } else {
    using Half = Vector<float, bytes / 2>;
    const char* halves = reinterpret_cast<const char*>(&v);
    return lane_least<bytes / 2>(lane_min(read<Half>(halves), read<Half>(halves + bytes / 2)));
  }
}

BITFOLD_INLINE Vector<float> lane_sqrt(Vector<float> v) {
#if defined(BITFOLD_AVX512) && !defined(BITFOLD_EMULATED)
  return (Vector<float>)_mm512_maskz_sqrt_ps(0xffff, (__m512)v);
#elif defined(BITFOLD_AVX2)
  return (Vector<float>)_mm256_sqrt_ps((__m256)v);
#else
  for (int i = 0; i < lanes<float>; ++i) v[i] = __builtin_sqrtf(v[i]);
  return v;
#endif
}

// Bit i tells whether a[i] < b[i]. For float, double and int32_t.
template <typename V>
BITFOLD_INLINE uint32_t less_mask(V a, V b) {
  constexpr bool wide = sizeof(a[0]) == 8;
#if defined(BITFOLD_AVX512)
  if constexpr (wide) {
    return _mm512_cmp_pd_mask((__m512d)a, (__m512d)b, _CMP_LT_OQ);
  } else if constexpr (__is_same(V, Vector<float>)) {
    return _mm512_cmp_ps_mask((__m512)a, (__m512)b, _CMP_LT_OQ);
  } else {
    return _mm512_cmpgt_epi32_mask((__m512i)b, (__m512i)a);
  }
#elif defined(BITFOLD_AVX2)
  return wide ? _mm256_movemask_pd((__m256d)(a < b)) : _mm256_movemask_ps((__m256)(a < b));
#else
  const auto less = a < b;
  if constexpr (wide) {
    return (less[0] & 1) | (less[1] & 2);
  } else {
    return lane_sum<int32_t>(less & Vector<int32_t>{1, 2, 4, 8});
  }
#endif
}

}  // namespace bitfold::BITFOLD_LEVEL
