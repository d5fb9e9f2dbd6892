// Products of bytes, four to a 32-bit lane.
#pragma once

#include "simd/vector.h"

namespace bitfold::BITFOLD_LEVEL {

// Adds to each lane the products of its four bytes in small[i] and in weights[i], for every i.
// The bytes of `small`, summed over i, are at most 127, so that two products fit 16 bits.
template <int n>
BITFOLD_INLINE Vector<int32_t> add_byte_products(Vector<int32_t> sums,
                                                 const Vector<uint8_t> (&small)[n],
                                                 const Vector<int8_t> (&weights)[n]) {
  using Ints = Vector<int32_t>;
#if defined(BITFOLD_AVX512)
  BITFOLD_UNROLL for (int i = 0; i < n; ++i) {
    sums = (Ints)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)small[i], (__m512i)weights[i]);
  }
  return sums;
#else
  using Shorts = Vector<int16_t>;
  using Unsigned = Vector<uint16_t>;
  Shorts pairs{};
  BITFOLD_UNROLL for (int i = 0; i < n; ++i) {
#if defined(BITFOLD_AVX2)
    pairs += (Shorts)_mm256_maddubs_epi16((__m256i)small[i], (__m256i)weights[i]);
#else
    const Shorts a = (Shorts)small[i], b = (Shorts)weights[i];
    pairs += (a & 255) * ((Shorts)((Unsigned)b << 8) >> 8) + (a >> 8) * (b >> 8);
#endif
  }
#if defined(BITFOLD_AVX2)
  return sums + (Ints)_mm256_madd_epi16((__m256i)pairs, (__m256i)(Unsigned{} + 1));
#elif defined(BITFOLD_NEON)
  return (Ints)vpadalq_s16((int32x4_t)sums, (int16x8_t)pairs);
#else
  return sums + ((Ints)((Vector<uint32_t>)pairs << 16) >> 16) + ((Ints)pairs >> 16);
#endif
#endif
}

// The fields of `bits` bits that are packed in each byte, lowest first.
template <int bits>
struct BitFields {
  Vector<uint8_t> values[8 / bits];

  BitFields() = default;
  explicit BITFOLD_INLINE BitFields(Vector<uint8_t> packed) {
    BITFOLD_UNROLL for (int i = 0; i < 8 / bits; ++i) {
      const Vector<uint16_t> shifted = (Vector<uint16_t>)packed >> i * bits;
      values[i] = (Vector<uint8_t>)shifted & splat<uint8_t>((1 << bits) - 1);
    }
  }
};

// Adds the products of `weights` with those fields. The weights of each byte's lowest field come
// first, and those of the next `stride` bytes on.
template <int bits>
BITFOLD_INLINE Vector<int32_t> add_field_products(Vector<int32_t> sums, Vector<uint8_t> packed,
                                                  const int8_t* weights, int64_t stride) {
  Vector<int8_t> factors[8 / bits];
  BITFOLD_UNROLL for (int i = 0; i < 8 / bits; ++i) factors[i] = load(weights + i * stride);
  return add_byte_products(sums, BitFields<bits>(packed).values, factors);
}

}  // namespace bitfold::BITFOLD_LEVEL
