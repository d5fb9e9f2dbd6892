// Multi-index hashing (Norouzi, Punjani and Fleet, 2012) cuts codes into substrings. Two codes
// within r bits have a substring within about r / n_tables bits, so one table a substring finds
// them.
#pragma once

#include "hamming/sink.h"

namespace bitfold::multi_index {

using hamming::Codes;

// A substring longer than its key, and a code longer than a word, are folded by XOR. Folding never
// adds to a distance, so it loses no hit.
struct Split {
  static constexpr int max_tables = 32;

  int n_bits;
  int n_tables;  // 0 means that a scan is faster
  int max_key_bits;

  BITFOLD_INLINE int n_bytes() const { return (n_bits + 7) / 8; }
  BITFOLD_INLINE int start(int table) const { return n_bits * table / n_tables; }
  BITFOLD_INLINE int key_bits(int table) const {
    return lesser(max_key_bits, start(table + 1) - start(table));
  }

  // These radii, each plus one, add up to max_distance + 1, so no hit is beyond them all. -1 means
  // that the table is not needed.
  BITFOLD_INLINE int radius(int table, int max_distance) const {
    return max_distance / n_tables - (table > max_distance % n_tables);
  }
};

// Up to 8 bytes, with the first bit highest.
BITFOLD_INLINE uint64_t leading_word(const uint8_t* bytes, int n_bytes) {
  uint64_t word = 0;
  if (n_bytes < 8) {
    for (int i = 0; i < n_bytes; ++i) word |= uint64_t{bytes[i]} << (56 - 8 * i);
    return word;
  }
  __builtin_memcpy(&word, bytes, 8);
  return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? __builtin_bswap64(word) : word;
}

// The `count` bits from `first` on; at least 1 and at most 56.
BITFOLD_INLINE uint64_t bits_at(const uint8_t* code, int n_bytes, int first, int count) {
  const int byte = greater(0, lesser(first / 8, n_bytes - 8));
  return leading_word(code + byte, n_bytes) << (first - 8 * byte) >> (64 - count);
}

BITFOLD_INLINE uint64_t folded_word(const uint8_t* code, int n_bytes) {
  uint64_t word = 0;
  for (int i = 0; i < n_bytes; i += 8) word ^= leading_word(code + i, n_bytes - i);
  return word;
}

// One table's part of a code.
struct Substring {
  int n_bytes, begin, end, key_bits;

  BITFOLD_INLINE uint32_t key(const uint8_t* code) const {
    uint64_t key = 0;
    for (int first = begin; first < end; first += key_bits) {
      key ^= bits_at(code, n_bytes, first, lesser(key_bits, end - first));
    }
    return key;
  }
};

BITFOLD_INLINE Substring substring(const Split& split, int table) {
  return {split.n_bytes(), split.start(table), split.start(table + 1), split.key_bits(table)};
}

// Estimates in nanoseconds. Only their ratios matter.
namespace cost {
constexpr double per_query = 100, per_probe = 10, per_entry = 0.7, per_row_built = 12;

// On top of per_entry: to check an entry whose word is near enough, and to find which table a hit
// belongs to and sort it.
BITFOLD_INLINE int of_check(int n_bytes) { return n_bytes <= 8 ? 8 : 16 + n_bytes / 8; }
BITFOLD_INLINE int of_hit(int n_bytes, int table) { return 12 + (n_bytes <= 8 ? 0 : 5 * table); }

double of_scan(int64_t n_rows, int n_bits, int64_t n_queries);  // for each query
double of_build(const Split& split, int64_t n_rows);
double of_lookup(const Split& split, int64_t n_rows, int max_distance);  // on uniform codes
}  // namespace cost

// The number of keys within `radius` bits of one.
double ball_size(int key_bits, int radius);

// The best split for uniform codes.
Split best_split(int64_t n_rows, int n_bits, int max_distance);

// The same, unless a sample shows these codes too alike for tables to beat a scan.
Split choose_split(Codes codes, int n_bits, int max_distance);

}  // namespace bitfold::multi_index
