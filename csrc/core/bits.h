// Sets of numbers as arrays of 64-bit words.
#pragma once

#include "core/views.h"

namespace bitfold {

BITFOLD_INLINE bool has_bit(const uint64_t* words, uint64_t i) {
  return words[i / 64] >> i % 64 & 1;
}
BITFOLD_INLINE void set_bit(uint64_t* words, uint64_t i) { words[i / 64] |= uint64_t{1} << i % 64; }
BITFOLD_INLINE void clear_bit(uint64_t* words, uint64_t i) {
  words[i / 64] &= ~(uint64_t{1} << i % 64);
}

// Calls visit(i) for each set bit i, lowest first.
template <typename Visit>
BITFOLD_INLINE void for_each_bit(uint64_t bits, Visit&& visit) {
  for (; bits; bits &= bits - 1) visit(__builtin_ctzll(bits));
}

// Calls visit(word, bits) for each word that holds numbers from `begin` up to `end`, with theirs.
template <typename Visit>
BITFOLD_INLINE void for_each_word(int64_t begin, int64_t end, Visit&& visit) {
  for (int64_t word = begin / 64; begin < end; begin = ++word * 64) {
    visit(word,
          ~uint64_t{0} >> (64 - lesser<int64_t>(64, end - word * 64)) >> begin % 64 << begin % 64);
  }
}

// Calls visit(i) for each member from `begin` up to `end`. A null set holds every number.
template <typename Visit>
BITFOLD_INLINE void for_each_member(const uint64_t* set, int64_t begin, int64_t end,
                                    Visit&& visit) {
  for_each_word(begin, end, [&](int64_t word, uint64_t bits) {
    for_each_bit(set ? bits & set[word] : bits, [&](int bit) { visit(word * 64 + bit); });
  });
}

}  // namespace bitfold
