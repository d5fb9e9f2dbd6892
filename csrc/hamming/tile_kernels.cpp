// Many queries against a tile of transposed codes. A tile is a series of spans, and a span holds
// span_vectors planes for each byte of the code. A lane of a plane is one code.
#include "hamming/report.h"

namespace bitfold::hamming::BITFOLD_LEVEL {
namespace {

constexpr int span_rows = span_vectors * vector_bytes;
static_assert(span_rows % block_rows == 0);

// A lane gains at most 8 a step, so 31 steps fit a byte.
constexpr int64_t max_steps = 31;

// Four rounds of zips transpose 16 x 16 bytes. The compiler drops those that lead to no column
// below n_columns.
template <int n_columns>
BITFOLD_INLINE void transpose_columns(const uint8_t* rows, int64_t stride, int64_t wanted,
                                      Plane* planes) {
  Bytes v[5][16];
  BITFOLD_UNROLL
  for (int i = 0; i < 16; ++i) v[0][i] = load_parts(rows + i * stride, 16 * stride);
  BITFOLD_UNROLL
  for (int round = 0; round < 4; ++round) {
    BITFOLD_UNROLL
    for (int i = 0; i < 8; ++i) {
      v[round + 1][2 * i] = zip_low(v[round][i], v[round][i + 8]);
      v[round + 1][2 * i + 1] = zip_high(v[round][i], v[round][i + 8]);
    }
  }
  BITFOLD_UNROLL
  for (int column = 0; column < n_columns; ++column) {
    if (column < wanted) planes[column * span_vectors] = to_plane(v[4][column]);
  }
}

void transpose(Codes codes, void* tile) {
  for (int64_t group = 0; group < round_up(codes.rows, span_rows) / vector_bytes; ++group) {
    Plane* span = static_cast<Plane*>(tile) + group / span_vectors * span_vectors * codes.cols;
    for (int64_t column = 0; column < codes.cols; column += 16) {
      const uint8_t* rows = codes.row(group * vector_bytes) + column;
      Plane* planes = span + column * span_vectors + group % span_vectors;
      const int64_t wanted = codes.cols - column;
      if (wanted <= 4) {
        transpose_columns<4>(rows, codes.stride, wanted, planes);
      } else if (wanted <= 8) {
        transpose_columns<8>(rows, codes.stride, wanted, planes);
      } else {
        transpose_columns<16>(rows, codes.stride, wanted, planes);
      }
    }
  }
}

// The distances of a span's codes from one query, in 8 bits.
struct ShortTally {
  using Lane = uint8_t;
  Bytes sums[span_vectors];

  BITFOLD_INLINE Bytes least() const {
    Bytes result = sums[0];
    BITFOLD_UNROLL
    for (int v = 1; v < span_vectors; ++v) result = lane_min(result, sums[v]);
    return result;
  }

  BITFOLD_INLINE void write(int32_t* __restrict distances) const {
    const uint8_t* lanes = reinterpret_cast<const uint8_t*>(sums);
    for (int i = 0; i < span_rows; ++i) distances[i] = lanes[i];
  }
};

// The same in 16 bits. Even and odd codes are kept apart, which needs no shuffle.
struct LongTally {
  using Lane = uint16_t;
  Shorts even[span_vectors], odd[span_vectors];

  BITFOLD_INLINE void add(const ShortTally& part, bool is_first) {
    BITFOLD_UNROLL
    for (int v = 0; v < span_vectors; ++v) {
      even[v] = (is_first ? Shorts{} : even[v]) + ((Shorts)part.sums[v] & 0xFF);
      odd[v] = (is_first ? Shorts{} : odd[v]) + ((Shorts)part.sums[v] >> 8);
    }
  }

  BITFOLD_INLINE Shorts least() const {
    Shorts result = lane_min(even[0], odd[0]);
    BITFOLD_UNROLL
    for (int v = 1; v < span_vectors; ++v) result = lane_min(result, lane_min(even[v], odd[v]));
    return result;
  }

  BITFOLD_INLINE void write(int32_t* __restrict distances) const {
    uint16_t evens[span_rows / 2], odds[span_rows / 2];
    __builtin_memcpy(evens, even, sizeof evens);
    __builtin_memcpy(odds, odd, sizeof odds);
    for (int i = 0; i < span_rows / 2; ++i) {
      distances[2 * i] = evens[i];
      distances[2 * i + 1] = odds[i];
    }
  }
};

// Counts bytes `begin` to `end` of a span. Each plane is loaded once for all the queries.
template <int n_queries>
BITFOLD_INLINE void count(Codes queries, const Plane* span, int64_t begin, int64_t end,
                          ShortTally (&tallies)[n_queries]) {
  const auto step = [&](int64_t byte, bool is_first) __attribute__((always_inline)) {
    BITFOLD_UNROLL
    for (int q = 0; q < n_queries; ++q) {
      const Probe probe = to_probe(queries.row(q)[byte]);
      BITFOLD_UNROLL
      for (int v = 0; v < span_vectors; ++v) {
        const Bytes differing = mismatches(span[byte * span_vectors + v], probe);
        tallies[q].sums[v] = is_first ? differing : tallies[q].sums[v] + differing;
      }
    }
  };
  step(begin, true);
  for (int64_t byte = begin + 1; byte < end; ++byte) step(byte, false);
}

template <int n_queries>
BITFOLD_INLINE void tally(Codes queries, const Plane* span, ShortTally (&tallies)[n_queries]) {
  count(queries, span, 0, queries.cols, tallies);
}

template <int n_queries>
BITFOLD_INLINE void tally(Codes queries, const Plane* span, LongTally (&tallies)[n_queries]) {
  const auto stretch = [&](int64_t begin, bool is_first) __attribute__((always_inline)) {
    ShortTally parts[n_queries];
    count(queries, span, begin, lesser(begin + max_steps, queries.cols), parts);
    BITFOLD_UNROLL
    for (int q = 0; q < n_queries; ++q) tallies[q].add(parts[q], is_first);
  };
  stretch(0, true);
  for (int64_t begin = max_steps; begin < queries.cols; begin += max_steps) stretch(begin, false);
}

template <typename Tally>
BITFOLD_INLINE Vector<typename Tally::Lane> bound_of(const Sink& sink, int64_t width) {
  return splat(static_cast<typename Tally::Lane>(lesser<int64_t>(sink.bound, 8 * width + 1)));
}

// Nonzero where a distance is below the bound.
template <typename Tally>
BITFOLD_INLINE Bytes shortfall(const Tally& tally, Vector<typename Tally::Lane> bound) {
  return (Bytes)(lane_min(tally.least(), bound) ^ bound);
}

template <typename Tally>
__attribute__((noinline)) void report_span(const Tally& tally, const Run& run, int64_t row,
                                           Sink& sink) {
  alignas(vector_bytes) int32_t distances[span_rows];
  tally.write(distances);
  for (int i = 0; i < span_rows && row + i < run.codes.rows; i += block_rows) {
    report(run, row + i, distances + i, sink);
  }
}

template <typename Tally, int n_queries>
void scan_pass(Codes queries, const Run& run, const Plane* span, Sink* const* sinks) {
  Vector<typename Tally::Lane> bounds[n_queries];
  for (int q = 0; q < n_queries; ++q) bounds[q] = bound_of<Tally>(*sinks[q], queries.cols);
  const int64_t n_rows = run.codes.rows;
  for (int64_t row = 0; row < n_rows; row += span_rows, span += span_vectors * queries.cols) {
    Tally tallies[n_queries];
    tally(queries, span, tallies);
    Bytes found = {};
    BITFOLD_UNROLL
    for (int q = 0; q < n_queries; ++q) found |= shortfall(tallies[q], bounds[q]);
    if (__builtin_expect(!any_set(found), 1)) continue;

    // Copies, so that the tallies above can stay in registers.
    Tally kept[n_queries];
    uint32_t with_hits = 0;
    BITFOLD_UNROLL
    for (int q = 0; q < n_queries; ++q) {
      kept[q] = tallies[q];
      with_hits |= uint32_t{any_set(shortfall(tallies[q], bounds[q]))} << q;
    }
    for_each_bit(with_hits, [&](int q) {
      report_span(kept[q], run, row, *sinks[q]);
      bounds[q] = bound_of<Tally>(*sinks[q], queries.cols);
    });
  }
}

template <typename Tally>
void scan_passes(Codes queries, const Run& run, const Plane* tile, Sink* const* sinks) {
  int64_t q = 0;
  for (; q + pass_queries <= queries.rows; q += pass_queries) {
    scan_pass<Tally, pass_queries>(queries.slice(q, pass_queries), run, tile, sinks + q);
  }
  for (; q < queries.rows; ++q) scan_pass<Tally, 1>(queries.slice(q, 1), run, tile, sinks + q);
}

void scan(Codes queries, const Run& run, const void* tile, Sink* const* sinks) {
  const auto passes = queries.cols <= max_steps ? scan_passes<ShortTally> : scan_passes<LongTally>;
  passes(queries, run, static_cast<const Plane*>(tile), sinks);
}

}  // namespace

const TileKernels tile_kernels = {span_rows, sizeof(Plane) / vector_bytes, transpose, scan};

}  // namespace bitfold::hamming::BITFOLD_LEVEL
