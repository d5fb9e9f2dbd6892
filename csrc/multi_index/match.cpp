#include "multi_index/match.h"

#include "simd/bits.h"

namespace bitfold::multi_index::BITFOLD_LEVEL {

namespace {

using namespace bitfold::BITFOLD_LEVEL;

BITFOLD_INLINE int count_bits(uint64_t word) { return __builtin_popcountll(word); }

BITFOLD_INLINE int distance_between(const uint8_t* a, const uint8_t* b, int n_bytes, int begin,
                                    int end) {
  int distance = 0;
  for (int first = begin; first < end; first += 56) {
    const int count = lesser(56, end - first);
    distance += count_bits(bits_at(a, n_bytes, first, count) ^ bits_at(b, n_bytes, first, count));
  }
  return distance;
}

BITFOLD_INLINE int whole_distance(const uint8_t* a, const uint8_t* b, int n_bytes) {
  int distance = 0;
  for (int i = 0; i < n_bytes; i += 8) {
    distance += count_bits(leading_word(a + i, n_bytes - i) ^ leading_word(b + i, n_bytes - i));
  }
  return distance;
}

// Whether a hit belongs to this table. distance_in(table) is that of its substring.
template <typename Distance>
BITFOLD_INLINE bool belongs(const TableSearch& search, Distance&& distance_in) {
  for (int table = 0; table < search.table; ++table) {
    if (distance_in(table) <= search.radii[table]) return false;
  }
  return distance_in(search.table) <= search.radii[search.table];
}

int64_t match(const TableSearch& search, const uint8_t* query, uint64_t word, int64_t begin,
              int64_t end, Match* found, int64_t& spent) {
  const int max_distance = search.max_distance, n_bytes = search.codes.cols;
  int64_t count = 0;
  const auto check = [&](int64_t entry) __attribute__((always_inline)) {
    const uint32_t row = search.rows[entry];
    if (row >= search.codes.rows) return;
    const uint8_t* code = search.codes.row(row);
    const uint64_t different = word ^ search.words[entry];
    const int distance =
        n_bytes <= 8 ? count_bits(different) : whole_distance(query, code, n_bytes);
    spent += cost::of_check(n_bytes);
    if (distance > max_distance) return;
    spent += cost::of_hit(n_bytes, search.table);
    found[count] = {row, distance};
    count += belongs(search, [&](int table) {
      if (n_bytes <= 8) return count_bits(different & search.masks[table]);
      return distance_between(query, code, n_bytes, search.starts[table], search.starts[table + 1]);
    });
  };
  // Most buckets take one step, so the loop's end is predicted.
  constexpr int step = greater(8, lanes<int32_t>);
  static_assert(step <= words_read_past_end);
  const auto counts = [&](int64_t at) {
    return count_longs((Bytes)(load(search.words + at) ^ word));
  };
  for (int64_t first = begin; first < end; first += step) {
    uint64_t near = 0;
    for (int i = 0; i < step; i += lanes<int32_t>) {
      const Longs both[] = {counts(first + i), counts(first + i + lanes<uint64_t>)};
      near |= less_mask(row_sums<2>(both), splat(max_distance + 1)) << i;
    }
    near &= (uint64_t{1} << lesser<int64_t>(step, end - first)) - 1;
    for_each_bit(near, [&](int i) { check(first + i); });
  }
  return count;
}

}  // namespace

const MatchKernels match_kernels = {match};

}  // namespace bitfold::multi_index::BITFOLD_LEVEL
