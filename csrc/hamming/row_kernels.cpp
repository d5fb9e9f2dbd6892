// One query against row-major codes. A ruler measures rows of one kind of width, and one loop
// serves them all. No ruler reads a byte outside a row.
#include <type_traits>

#include "hamming/report.h"

namespace bitfold::hamming::BITFOLD_LEVEL {
namespace {

constexpr int group_rows = lanes<int32_t>;

// The CPU's own prefetcher stops at each page, and does not run far enough ahead for this loop.
constexpr int64_t prefetch_bytes = 2048;

BITFOLD_INLINE void prefetch(const uint8_t* from, int64_t n_bytes) {
  for (int64_t at = 0; at < n_bytes; at += 64) __builtin_prefetch(from + at);
}

// Rows of up to n_words words, one at a time. The last word overlaps the one before it, and a
// shift drops the bytes that they share.
template <typename Word, int n_words>
struct WordRuler {
  static constexpr bool measures_groups = false;
  Word query[n_words];
  int64_t last;
  int shared_bits;

  BITFOLD_INLINE WordRuler(const uint8_t* code, int64_t width)
      : last(n_words > 1 ? width - sizeof(Word) : 0),
        shared_bits(n_words > 1 ? 8 * (sizeof query - width) : 0) {
    for (int i = 0; i < n_words - 1; ++i) query[i] = read<Word>(code + i * sizeof(Word));
    query[n_words - 1] = read<Word>(code + last);
  }

  BITFOLD_INLINE int32_t one(const uint8_t* row) const {
    const Word tail = query[n_words - 1] ^ read<Word>(row + last);
    int32_t distance = __builtin_popcountll(uint64_t{tail} >> shared_bits);
    for (int i = 0; i < n_words - 1; ++i) {
      distance += __builtin_popcountll(query[i] ^ read<Word>(row + i * sizeof(Word)));
    }
    return distance;
  }
};

// Rows with no gaps, of which a whole number fill a vector.
template <typename Word, int n_words>
struct PackedRuler : WordRuler<Word, n_words> {
  static constexpr bool measures_groups = true;
  static constexpr int n_vectors = n_words * sizeof(Word) / sizeof(int32_t);
  Bytes pattern;

  BITFOLD_INLINE PackedRuler(const uint8_t* code, int64_t)
      : WordRuler<Word, n_words>(code, n_words * sizeof(Word)) {
    if constexpr (n_words == 1) {
      pattern = (Bytes)splat(this->query[0]);
    } else {
      Vector<Word> repeated = {};
      BITFOLD_UNROLL
      for (int i = 0; i < lanes<Word>; ++i)
        repeated[i] = read<Word>(code + i % n_words * sizeof(Word));
      pattern = (Bytes)repeated;
    }
  }

  BITFOLD_INLINE int64_t group_bytes() const { return n_vectors * vector_bytes; }

  BITFOLD_INLINE Words group(const uint8_t* rows, int64_t) const {
    if constexpr (n_vectors == 1) {
      return count_words(load(rows) ^ pattern);
    } else {
      Longs counts[n_vectors];
      BITFOLD_UNROLL
      for (int i = 0; i < n_vectors; ++i) {
        counts[i] = count_longs(load(rows + i * vector_bytes) ^ pattern);
      }
      return row_sums<n_vectors>(counts);
    }
  }
};

// Rows of a vector or more. The last vector overlaps the one before it, and a mask drops the
// bytes that they share.
struct WideRuler {
  static constexpr bool measures_groups = true;
  const uint8_t* query;
  int64_t last;
  Bytes unshared;

  BITFOLD_INLINE WideRuler(const uint8_t* code, int64_t width)
      : query(code), last(width - vector_bytes) {
    Longs numbers = {};
    BITFOLD_UNROLL
    for (int i = 0; i < lanes<uint64_t>; ++i) {
      numbers[i] = 0x0706050403020100 + i * uint64_t{0x0808080808080808};
    }
    const uint8_t shared = -width & (vector_bytes - 1);
    unshared = (Bytes)((Bytes)numbers >= shared);
  }

  BITFOLD_INLINE Longs counts(const uint8_t* row) const {
    Longs total = count_longs((load(row + last) ^ load(query + last)) & unshared);
    for (int64_t at = 0; at < last; at += vector_bytes) {
      total += count_longs(load(row + at) ^ load(query + at));
    }
    return total;
  }

  BITFOLD_INLINE int32_t one(const uint8_t* row) const { return lane_sum<uint64_t>(counts(row)); }

  BITFOLD_INLINE int64_t group_bytes() const { return group_rows * (last + vector_bytes); }

  BITFOLD_INLINE Words group(const uint8_t* rows, int64_t stride) const {
    Longs totals[group_rows];
    BITFOLD_UNROLL
    for (int i = 0; i < group_rows; ++i) totals[i] = counts(rows + i * stride);
    return row_sums<group_rows>(totals);
  }
};

// Writes the distances of `count` rows, and tells whether any is below the bound.
template <typename Ruler>
BITFOLD_INLINE bool measure(const Ruler& ruler, const uint8_t* rows, int64_t stride, int count,
                            int32_t bound, int32_t* distances) {
  int i = 0;
  bool found = false;
  if constexpr (Ruler::measures_groups) {
    Words least = splat(no_bound);
    for (; i + group_rows <= count; i += group_rows) {
      prefetch(rows + i * stride + prefetch_bytes, ruler.group_bytes());
      const Words group = ruler.group(rows + i * stride, stride);
      store(distances + i, group);
      least = lane_min(least, group);
    }
    found = less_mask(least, splat(bound)) != 0;
  } else if (stride <= 64) {
    prefetch(rows + prefetch_bytes, count * stride);
  }
  int32_t signs = 0;
#pragma GCC unroll 4
  for (; i < count; ++i) {
    distances[i] = ruler.one(rows + i * stride);
    signs |= distances[i] - bound;
  }
  return found || signs < 0;
}

template <typename Ruler>
void scan_with(const uint8_t* query, const Run& run, Sink& sink) {
  const Codes codes = run.codes;
  const Ruler ruler(query, codes.cols);
  alignas(vector_bytes) int32_t distances[block_rows];
  int64_t row = 0;
  for (; row + block_rows <= codes.rows; row += block_rows) {
    if (measure(ruler, codes.row(row), codes.stride, block_rows, sink.bound, distances)) {
      report(run, row, distances, sink);
    }
  }
  const int rest = codes.rows - row;
  if (rest && measure(ruler, codes.row(row), codes.stride, rest, sink.bound, distances)) {
    for (int i = rest; i < block_rows; ++i) distances[i] = no_bound;
    report(run, row, distances, sink);
  }
}

template <typename Ruler>
int32_t distance_with(const uint8_t* a, const uint8_t* b, int64_t n_bytes) {
  return Ruler(a, n_bytes).one(b);
}

struct Routines {
  void (*scan)(const uint8_t*, const Run&, Sink&);
  void (*scan_without_gaps)(const uint8_t*, const Run&, Sink&);
  DistanceFunction distance;
};

// The routines for one width, up to a vector, or with 0 for any that is longer.
template <int width>
constexpr Routines routines_at() {
  if constexpr (width == 0) {
    return {scan_with<WideRuler>, scan_with<WideRuler>, distance_with<WideRuler>};
  } else {
    constexpr int word_bytes = width >= 8 ? 8 : width >= 4 ? 4 : width >= 2 ? 2 : 1;
    using Word =
        std::conditional_t<word_bytes >= 4, std::conditional_t<word_bytes == 8, uint64_t, uint32_t>,
                           std::conditional_t<word_bytes == 2, uint16_t, uint8_t>>;
    constexpr int n_words = divide_up(width, word_bytes);
    using Ruler = WordRuler<Word, n_words>;
    if constexpr (width >= 4 && vector_bytes % width == 0) {
      return {scan_with<Ruler>, scan_with<PackedRuler<Word, n_words>>, distance_with<Ruler>};
    } else {
      return {scan_with<Ruler>, scan_with<Ruler>, distance_with<Ruler>};
    }
  }
}

struct RoutineTable {
  Routines by_width[vector_bytes + 1] = {};

  template <int width = vector_bytes>
  constexpr RoutineTable& fill() {
    by_width[width] = routines_at<width>();
    if constexpr (width > 0) fill<width - 1>();
    return *this;
  }
};
constexpr RoutineTable routine_table = RoutineTable().fill();

BITFOLD_INLINE const Routines& routines_for(int64_t width) {
  return routine_table.by_width[width <= vector_bytes ? width : 0];
}

void scan(const uint8_t* query, const Run& run, Sink& sink) {
  const Routines& routines = routines_for(run.codes.cols);
  (run.codes.stride == run.codes.cols ? routines.scan_without_gaps : routines.scan)(query, run,
                                                                                    sink);
}

DistanceFunction distance_function(int64_t n_bytes) { return routines_for(n_bytes).distance; }

}  // namespace

const RowKernels row_kernels = {scan, distance_function};

}  // namespace bitfold::hamming::BITFOLD_LEVEL
