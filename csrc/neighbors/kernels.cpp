#include "neighbors/kernels.h"

#include "simd/distance.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace bitfold::neighbors::BITFOLD_LEVEL {
namespace {

using namespace bitfold::BITFOLD_LEVEL;
using Ints = Vector<int32_t>;

constexpr int strip_vectors = strip_size / lanes<int32_t>;
constexpr int tile_rows = group_size / strip_vectors;

BITFOLD_INLINE Ints splat_pair(const int16_t* words) {
#if defined(BITFOLD_AVX2)
  // As a float, the broadcast takes no arithmetic port on AMD's cores.
  return (Ints)settled(_mm256_set1_ps(read<float>(words)));
#else
  return splat(read<int32_t>(words));
#endif
}

// Each lane of a and b holds two int16. Adds both their products to the lane of `sums`.
BITFOLD_INLINE Ints add_products(Ints sums, Ints a, Ints b) {
#if defined(BITFOLD_AVX512)
  return (Ints)_mm512_dpwssd_epi32((__m512i)sums, (__m512i)a, (__m512i)b);
#elif defined(BITFOLD_AVX2)
  return sums + (Ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(BITFOLD_NEON)
  const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
  return sums + (Ints)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#elif defined(__SSE2__)
  return sums + (Ints)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
  const auto low = [](Ints v) { return (Ints)((Vector<uint32_t>)v << 16) >> 16; };
  return sums + low(a) * low(b) + (a >> 16) * (b >> 16);
#endif
}

template <typename T>
void squared_distances(const T* const* a, const T* const* b, int64_t count, int64_t n,
                       double* squares) {
  for (int64_t i = 0; i < count; ++i) squares[i] = squared_distance<T>(a[i], b[i], n);
}

int32_t product(const int16_t* a, const int16_t* b, int64_t width) {
  Ints sums{};
  int64_t i = 0;
  for (; i + lanes<int16_t> <= width; i += lanes<int16_t>) {
    sums = add_products(sums, read<Ints>(a + i), read<Ints>(b + i));
  }
  int32_t sum = lane_sum<int32_t>(sums);
  for (; i < width; ++i) sum += a[i] * b[i];
  return sum;
}

template <typename T>
int32_t quantize(const T* row, const T* centre, T factor, int64_t n, int16_t* words) {
  // Adding this to a float rounds it, and leaves the integer in its low bits.
  constexpr float rounder = 3 << 22;
  using Floats = Vector<float, lanes<T> * sizeof(float)>;
  using Rounded = Vector<int32_t, sizeof(Floats)>;
  using Words = Vector<int16_t, lanes<T> * sizeof(int16_t)>;
  int64_t i = 0;
  for (; i + lanes<T> <= n; i += lanes<T>) {
    const Vector<T> scaled = settled((load(row + i) - load(centre + i)) * factor);
    const Rounded rounded = (Rounded)(__builtin_convertvector(scaled, Floats) + rounder);
    const Words narrowed = __builtin_convertvector(rounded, Words);
    __builtin_memcpy(words + i, &narrowed, sizeof narrowed);
  }
  for (; i < n; ++i) {
    const float rounded = static_cast<float>(settled((row[i] - centre[i]) * factor)) + rounder;
    words[i] = static_cast<int16_t>(read<int32_t>(&rounded));
  }
  return product(words, words, n);
}

using Tile = Ints[tile_rows][strip_vectors];

// Calls visit(r, v, offset) for each vector of a tile, with its first column's offset in the strip.
template <typename Visit>
BITFOLD_INLINE void each_vector(Visit&& visit) {
  BITFOLD_UNROLL for (int r = 0; r < tile_rows; ++r) {
    BITFOLD_UNROLL for (int v = 0; v < strip_vectors; ++v) visit(r, v, v * lanes<int32_t>);
  }
}

#define BITFOLD_VISITOR (int r, int v, [[maybe_unused]] int offset) __attribute__((always_inline))

// Adds the products of some of a group's sketches with those of one strip.
BITFOLD_INLINE void multiply(const int16_t* const* rows, const int16_t* strip, int64_t width,
                             Tile& tile) {
  _Pragma("GCC unroll 2") for (int64_t i = 0; i < width; i += 2) {
    Ints columns[strip_vectors];
    BITFOLD_UNROLL for (int v = 0; v < strip_vectors; ++v) {
      columns[v] = read<Ints>(strip + i * strip_size + v * lanes<int16_t>);
    }
    BITFOLD_UNROLL for (int r = 0; r < tile_rows; ++r) {
      const Ints pair = splat_pair(rows[r] + i);
      BITFOLD_UNROLL for (int v = 0; v < strip_vectors; ++v) {
        tile[r][v] = add_products(tile[r][v], pair, columns[v]);
      }
    }
  }
  // Without this, GCC copies every sum to a second register on each turn of the loop.
  each_vector([&] BITFOLD_VISITOR { tile[r][v] = settled(tile[r][v]); });
}

void products(const Group& group, const Strips& strips, int32_t* out) {
  for (int64_t column = 0; column < strips.columns; column += strip_size) {
    for (int row = 0; row < group_size; row += tile_rows) {
      Tile tile = {};
      multiply(group.words + row, strips.words + column * strips.width, strips.width, tile);
      each_vector([&] BITFOLD_VISITOR {
        store(out + (row + r) * strips.columns + column + offset, tile[r][v]);
      });
    }
  }
}

BITFOLD_INLINE void find_gaps(const Group& group, int row, const Strips& strips, int64_t column,
                              Tile& tile) {
  each_vector([&] BITFOLD_VISITOR { tile[r][v] = Ints{}; });
  multiply(group.words + row, strips.words + column * strips.width, strips.width, tile);
  each_vector([&] BITFOLD_VISITOR {
    tile[r][v] = load(strips.half_norms + column + offset) + group.half_norms[row + r] - tile[r][v];
  });
}

int64_t close_pairs(const Group& group, const Strips& shared, Hit* hits) {
  const Strips strips = shared;  // A copy, which writing a hit cannot change.
  int64_t count = 0;
  for (int64_t column = 0; column < strips.columns; column += strip_size) {
    for (int row = 0; row < group_size; row += tile_rows) {
      Tile gaps, beyond;
      find_gaps(group, row, strips, column, gaps);
      Ints all_beyond = splat(-1);
      each_vector([&] BITFOLD_VISITOR {
        const Ints limits = load(strips.limits + column + offset);
        beyond[r][v] = lane_max(limits, splat(group.limits[row + r])) - gaps[r][v];
        all_beyond &= beyond[r][v];
      });
      if (less_mask(all_beyond, Ints{}) == (1u << lanes<int32_t>)-1) continue;

      // One loop over the whole tile mispredicts less than one for each vector.
      constexpr int cells = tile_rows * strip_size;
      uint64_t far[divide_up(cells, 64)] = {};
      int32_t values[cells];
      if constexpr (cells < 64) far[0] = ~uint64_t{0} << cells % 64;
      each_vector([&] BITFOLD_VISITOR {
        const int cell = r * strip_size + offset;
        far[cell / 64] |= uint64_t{less_mask(beyond[r][v], Ints{})} << cell % 64;
        store(values + cell, gaps[r][v]);
      });
      for (int word = 0; word * 64 < cells; ++word) {
        for (uint64_t close = ~far[word]; close; close &= close - 1) {
          const unsigned cell = word * 64 + __builtin_ctzll(close);
          asm("" : "+r"(count));  // Or GCC runs this loop once for each field.
          hits[count++] = {static_cast<int32_t>(row + cell / strip_size),
                           static_cast<int32_t>(column + cell % strip_size), values[cell]};
        }
      }
    }
  }
  return count;
}

void closest(const Group& group, const Strips& strips, Hit* hits) {
  Ints least[group_size], where[group_size] = {};
  for (Ints& gaps : least) gaps = splat(no_limit);
  for (int64_t column = 0; column < strips.columns; column += strip_size) {
    for (int row = 0; row < group_size; row += tile_rows) {
      Tile gaps;
      find_gaps(group, row, strips, column, gaps);
      each_vector([&] BITFOLD_VISITOR {
        const Ints first = splat(static_cast<int32_t>(column + offset));
        where[row + r] = gaps[r][v] < least[row + r] ? first : where[row + r];
        least[row + r] = lane_min(gaps[r][v], least[row + r]);
      });
    }
  }
  for (int row = 0; row < group_size; ++row) {
    int64_t best = INT64_MAX;
    for (int lane = 0; lane < lanes<int32_t>; ++lane) {
      best = lesser(best, least[row][lane] * (int64_t{1} << 32) + where[row][lane] + lane);
    }
    hits[row] = {row, static_cast<int32_t>(best), static_cast<int32_t>(best >> 32)};
  }
}

void box_gaps(const int16_t* words, int64_t count, int64_t width, const int16_t* low,
              const int16_t* high, int32_t* gaps) {
  for (int64_t row = 0; row < count; ++row, words += width) {
    Ints squares{};
    for (int64_t i = 0; i < width; i += lanes<int16_t>) {
      const auto values = load(words + i);
      // A difference past int16 wraps to a smaller one, which is still a bound.
      const Ints outside =
          (Ints)(Vector<uint16_t>(values) -
                 Vector<uint16_t>(lane_min(lane_max(values, load(low + i)), load(high + i))));
      squares = add_products(squares, outside, outside);
    }
    gaps[row] = (lane_sum<int32_t>(squares) >> 1) - 1;
  }
}

// Bisection on the bits of a float, which halves the range of the logarithm.
int32_t rank_bound(const int32_t* gaps, int64_t n, int64_t rank) {
  const auto as_gap = [](int32_t bits) { return static_cast<int32_t>(read<float>(&bits)); };
  constexpr int32_t one = 127 << 23;
  int32_t bits = one + (30 << 23);
  for (int32_t step = 16 << 23; step >= 1 << 17; step >>= 1) {
    const int32_t bound = as_gap(bits - step);
    Ints within{};
    for (int64_t i = 0; i < n; i += lanes<int32_t>) within -= load(gaps + i) <= bound;
    bits -= step & -(lane_sum<int32_t>(within) >= rank);
  }
  return as_gap(bits);
}

void add_scaled(double* sums, const double* values, double factor, int64_t n) {
  _Pragma("GCC unroll 4") for (int64_t i = 0; i < n; i += lanes<double>) {
    store(sums + i, load(sums + i) + settled(load(values + i) * factor));
  }
}

void add_scattered(double* sums, const uint16_t* places, const double* values, double factor,
                   int64_t n) {
  for (int64_t i = 0; i < n; i += scatter_step) {
    BITFOLD_UNROLL for (int j = 0; j < scatter_step; ++j) sums[places[i + j]] +=
        settled(factor * values[i + j]);
  }
}

int64_t close_products(const double* products, const double* norms, const double* limits, int64_t n,
                       double norm, double limit, int32_t* found) {
  int64_t count = 0;
  for (int64_t first = 0; first < n; first += strip_size) {
    uint32_t far = 0;
    BITFOLD_UNROLL for (int i = 0; i < strip_size; i += lanes<double>) {
      const auto squares = load(norms + first + i) + norm - 2.0 * load(products + first + i);
      far |= less_mask(lane_max(load(limits + first + i), splat(limit)), squares) << i;
    }
    for (uint32_t close = far ^ 0xffff; close; close &= close - 1) {
      found[count++] = first + __builtin_ctz(close);
    }
  }
  return count;
}

}  // namespace

const Kernels kernels = {
    {squared_distances<float>, quantize<float>},
    {squared_distances<double>, quantize<double>},
    product,
    products,
    close_pairs,
    closest,
    box_gaps,
    rank_bound,
    add_scaled,
    add_scattered,
    close_products,
};

}  // namespace bitfold::neighbors::BITFOLD_LEVEL
