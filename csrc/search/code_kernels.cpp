#include "search/code_kernels.h"

#include "core/bits.h"
#include "simd/bytes.h"
#include "simd/distance.h"
#include "simd/shuffle.h"

namespace bitfold::search::BITFOLD_LEVEL {
namespace {

using namespace bitfold::BITFOLD_LEVEL;
using Floats = Vector<float>;
using Ints = Vector<int32_t>;
using Fields = BitFields<bits_per_dimension>;

constexpr int width = lanes<float>;
constexpr float middle_level = ((1 << bits_per_dimension) - 1) / 2.0f;

// What float arithmetic may add to an error, relative to the numbers that it works on.
constexpr float float_error = 1e-6f;

// A round pairs the two halves and interleaves the results, which mixes any even length. Each
// lengthens the vector by sqrt(2), so every second one halves it.
void rotate(float* values, float* spare, int64_t n, const float* signs, int64_t n_rounds) {
  const int64_t half = n / 2;
  const auto round = [&](const float* from, float* to, float scale) __attribute__((always_inline)) {
    for (int64_t i = 0; i < half; i += width, signs += width) {
      const Floats a = load(from + i) * scale, b = load(from + half + i) * (load(signs) * scale);
      store(to + 2 * i, shuffled<Interleave<0>>(a + b, a - b));
      store(to + 2 * i + width, shuffled<Interleave<1>>(a + b, a - b));
    }
  };
  for (int64_t done = 0; done + 2 <= n_rounds; done += 2) {
    round(values, spare, 1);
    round(spare, values, 0.5f);
  }
}

RoundedQuery round_query(const float* values, const float* origin, int64_t record_bytes,
                         int8_t* bytes) {
  const int64_t n = dimensions_of(record_bytes), n_bytes = n / fields_per_byte;
  const auto at = [&](int64_t i) {
    return load(values + i) - (origin ? load(origin + i) : Floats{});
  };
  Floats sizes = splat(1e-30f);
  for (int64_t i = 0; i < n; i += width) sizes = lane_max(lane_max(at(i), -at(i)), sizes);
  const float step = -lane_least(-sizes) / 127, factor = 1 / step;
  Ints sums{};
  for (int field = 0; field < fields_per_byte; ++field) {
    int8_t* to = bytes + field * record_bytes;
    for (int64_t i = 0; i < n_bytes; i += width) {
      // Adding this to a float rounds it, and leaves the integer in its low bits.
      constexpr float rounder = 3 << 22;
      const Ints low = (Ints)(settled(at(field * n_bytes + i) * factor) + rounder);
      const Ints rounded = (Ints)((Vector<uint32_t>)low << 24) >> 24;
      const auto narrowed = __builtin_convertvector(rounded, Vector<int8_t, width>);
      __builtin_memcpy(to + i, &narrowed, width);
      sums += rounded;
    }
    __builtin_memset(to + n_bytes, 0, sizeof(Trailer));
  }
  return {bytes, step, lane_sum<int32_t>(sums), 0, 0};
}

float squared_distance(const float* a, const float* b, int64_t n) {
  return bitfold::BITFOLD_LEVEL::squared_distance<float>(a, b, n);
}

void centre_distances(const RoundedQuery& query, float squared_length,
                      const RoundedCentres& centres, int64_t record_bytes, float* distances) {
  constexpr int n_vectors = centres_per_block / width, n_chains = 4;
  const int64_t n_bytes = record_bytes - sizeof(Trailer);
  const uint8_t* next = centres.blocks;
  for (int64_t first = 0; first < centres.count; first += centres_per_block) {
    Ints sums[n_chains][n_vectors] = {};
    for (int field = 0; field < fields_per_byte; ++field) {
      const int8_t* asked = query.bytes + field * record_bytes;
      for (int64_t i = 0; i < n_bytes; i += 4 * n_chains) {
        BITFOLD_UNROLL for (int chain = 0; chain < n_chains; ++chain) {
          const Vector<int8_t> four[] = {
              (Vector<int8_t>)splat(read<int32_t>(asked + i + 4 * chain))};
          BITFOLD_UNROLL for (Ints& sum : sums[chain]) {
            const Vector<uint8_t> stored[] = {load(next)};
            sum = settled(add_byte_products(sum, stored, four));
            next += vector_bytes;
          }
        }
      }
    }
    BITFOLD_UNROLL for (int v = 0; v < n_vectors; ++v) {
      const int64_t at = first + v * width;
      const Ints products = sums[0][v] + sums[1][v] + sums[2][v] + sums[3][v] - 64 * query.sum;
      const Floats twice = __builtin_convertvector(products, Floats) * (2 * query.step);
      const Floats squares = load(centres.squared_lengths + at) + squared_length -
                             settled(twice * load(centres.steps + at));
      store(distances + at, lane_sqrt(lane_min(lane_max(squares, Floats{}), splat(1e36f))));
    }
  }
}

int64_t take_least(float* values, int64_t n, uint32_t* listed) {
  Floats least[centres_per_block / width];
  for (Floats& some : least) some = splat(taken);
  for (int64_t i = 0; i < n;) {
    BITFOLD_UNROLL for (Floats& some : least) some = lane_min(load(values + i), some), i += width;
  }
  // The greatest of the least values of four parts, which about eight values do not exceed.
  float minima[centres_per_block], limit = -1;
  __builtin_memcpy(minima, least, sizeof minima);
  for (int part = 0; part < 4; ++part) {
    const float value = lane_least<16>(read<Vector<float, 16>>(minima + 4 * part));
    if (value < taken) limit = greater(limit, value);
  }
  int64_t count = 0;
  for (int64_t i = 0; i < n; i += width) {
    const uint32_t beyond = less_mask(splat(limit), load(values + i));
    for_each_bit(beyond ^ ((1u << width) - 1), [&](int lane) { listed[count++] = i + lane; });
  }
  for (int64_t i = 0; i < count; ++i) values[listed[i]] = taken;
  return count;
}

void encode(float* values, const float* centre, uint32_t cell, float lift, int64_t record_bytes,
            uint8_t* record) {
  const int64_t n = dimensions_of(record_bytes), n_bytes = n / fields_per_byte;
  for (int64_t i = 0; i < n; ++i) values[i] -= centre[i];
  const double square = dot_product<double>(values, values, n);
  // For normal values, the best step of four even levels is their deviation (Max, 1960).
  const float step = __builtin_sqrt(square / n);
  float* code = values + n;
  for (int64_t i = 0; i < n_bytes; i += width) {
    Ints packed{};
    BITFOLD_UNROLL for (int field = 0; field < fields_per_byte; ++field) {
      const Floats value = load(values + field * n_bytes + i);
      const Ints level = -((value > -step) + (value > 0) + (value > step));
      store(code + field * n_bytes + i, __builtin_convertvector(level, Floats) - middle_level);
      packed |= level << field * bits_per_dimension;
    }
    const auto narrowed = __builtin_convertvector(packed, Vector<uint8_t, width>);
    __builtin_memcpy(record + i, &narrowed, width);
  }
  const double along = dot_product<float>(code, values, n), f = along > 0 ? square / along : 0;
  const double centre_length = __builtin_sqrt(dot_product<double>(centre, centre, n));
  const bool is_local = cell & local_bit;
  // |r| tan(u, r), and what rounding the query adds to <q, c>.
  const double aside = greater(0.0, settled(f * f * dot_product<float>(code, code, n)) - square);
  const double rounding = is_local ? 0 : 0.0075 * most_shared_ratio * centre_length;
  const double spread = 2 * __builtin_sqrt((aside + settled(rounding * rounding)) / n) +
                        settled(float_error * (centre_length + __builtin_sqrt(square)));
  const double bias =
      square + lift + (is_local ? 0 : settled(2 * f * dot_product<float>(code, centre, n)));
  const Trailer trailer{float(bias), float(2 * f), float(spread), cell};
  __builtin_memcpy(record + n_bytes, &trailer, sizeof trailer);
}

// What a query's rounding is, for each row of a vector.
struct Roundings {
  Floats steps, least_distances;
  Ints sums;
};

BITFOLD_INLINE Roundings for_all_rows(const RoundedQuery& query) {
  return {splat(query.step), splat(query.least_distance), splat(query.sum)};
}

// `trailer` has the bias, the factor and the spread. `sums` are products of fields with bytes.
BITFOLD_INLINE void store_estimates(Ints sums, const Roundings& query, Floats distance,
                                    const Floats* trailer, float* keys, float* errors) {
  const Floats products = __builtin_convertvector(sums, Floats) -
                          middle_level * __builtin_convertvector(query.sums, Floats);
  const Floats most = settled(distance * distance) + trailer[0];
  store(keys, most - settled(trailer[1] * (products * query.steps)));
  store(errors, settled(trailer[2] * lane_max(distance, query.least_distances)) +
                    settled(float_error * lane_max(most, -most)));
}

// `n_bytes` is the length of a record, if that is known here, and otherwise 0.
template <int n_bytes, bool has_local_cells>
void estimate_by(const Estimator& given, const uint32_t* positions, int64_t count, float* estimates,
                 float* errors) {
  const Estimator estimator = given;  // A copy, which writing an estimate cannot change.
  const int64_t size = n_bytes ? n_bytes : estimator.record_bytes;
  const int64_t ahead = greater<int64_t>(2, 4096 / size);
  const auto prefetch = [&](int64_t i) __attribute__((always_inline)) {
    const uint8_t* record = estimator.records + positions[i] * size;
    for (int64_t at = 0; at < size; at += 64) __builtin_prefetch(record + at);
  };
  for (int64_t i = 0; i < lesser(ahead, count); ++i) prefetch(i);
  RoundedQuery query = estimator.shared;
  uint32_t origin = 0;  // of `query`: a local cell, with its bit, or 0
  for (int64_t first = 0; first < count; first += width) {
    Ints sums[width];
    Trailer trailers[width];
    float distances[width];
    Roundings roundings = for_all_rows(query);
    BITFOLD_UNROLL for (int i = 0; i < width; ++i) {
      if (first + i + ahead < count) prefetch(first + i + ahead);
      const uint8_t* record = estimator.records + positions[lesser(first + i, count - 1)] * size;
      const uint32_t marked = read<uint32_t>(record + size - sizeof(uint32_t));
      const uint32_t cell = lesser(marked & ~local_bit, estimator.n_cells - 1);
      if constexpr (has_local_cells) {
        if (const uint32_t own = marked & local_bit ? marked : 0; own != origin) {
          query = (origin = own) ? estimator.local(estimator.owner, cell) : estimator.shared;
        }
        roundings.steps[i] = query.step, roundings.sums[i] = query.sum;
        roundings.least_distances[i] = query.least_distance;
      }
      trailers[i] = read<Trailer>(record + size - sizeof(Trailer));
      distances[i] = origin ? query.local_distance : estimator.centre_distances[cell];
      sums[i] = Ints{};
      for (int64_t at = 0; at < size; at += vector_bytes) {
        sums[i] = add_field_products<bits_per_dimension>(sums[i], load(record + at),
                                                         query.bytes + at, size);
      }
    }
    Floats trailer[4];
    deinterleave(&trailers[0].bias, trailer);
    store_estimates(lane_sums<width>(sums), roundings, load(distances), trailer, estimates + first,
                    errors + first);
  }
}

template <bool has_local_cells>
BITFOLD_INLINE auto estimate_for(int64_t size) {
  return size == 64    ? estimate_by<64, has_local_cells>
         : size == 128 ? estimate_by<128, has_local_cells>
                       : estimate_by<0, has_local_cells>;
}

void estimate(const Estimator& estimator, const uint32_t* positions, int64_t count,
              float* estimates, float* errors) {
  const int64_t size = estimator.record_bytes;
  const auto kernel = estimator.local ? estimate_for<true>(size) : estimate_for<false>(size);
  kernel(estimator, positions, count, estimates, errors);
}

// A panel has blocks of `width` records. A block has a vector for each four bytes of a record.
constexpr int blocks_per_tile = n_registers / 16, rows_per_tile = blocks_per_tile * width;
static_assert(most_estimates % rows_per_tile == 0);

void lay_out(const uint8_t* records, int64_t record_bytes, const uint32_t* positions, int64_t count,
             uint8_t* panel) {
  for (int64_t first = 0; first < round_up(count, rows_per_tile); first += width) {
    for (int64_t at = 0; at < record_bytes; at += vector_bytes) {
      Ints words[width];
      BITFOLD_UNROLL for (int i = 0; i < width; ++i) {
        words[i] =
            read<Ints>(records + positions[lesser(first + i, count - 1)] * record_bytes + at);
      }
      transpose(words);
      __builtin_memcpy(panel + first * record_bytes + at * width, words, sizeof words);
    }
  }
}

template <int n_queries>
void estimate_tile_of(const uint8_t* panel, int64_t size, int64_t count, const TileQuery* queries) {
  const int64_t n_bytes = size - sizeof(Trailer);
  const int8_t* asked[n_queries];
  BITFOLD_UNROLL for (int q = 0; q < n_queries; ++q) asked[q] = queries[q].rounded.bytes;
  for (int64_t first = 0; first < count; first += rows_per_tile) {
    const auto word = [&](int block, int64_t at) __attribute__((always_inline)) {
      return panel + (first + block * width) * size + at * width;
    };
    Ints sums[n_queries][blocks_per_tile] = {};
    for (int64_t at = 0; at < n_bytes; at += 4) {
      Fields fields[blocks_per_tile];
      BITFOLD_UNROLL for (int b = 0; b < blocks_per_tile; ++b) fields[b] =
          Fields(load(word(b, at)));
      BITFOLD_UNROLL for (int q = 0; q < n_queries; ++q) {
        Vector<int8_t> weights[fields_per_byte];
        BITFOLD_UNROLL for (int field = 0; field < fields_per_byte; ++field) {
          weights[field] = (Vector<int8_t>)splat(read<int32_t>(asked[q] + field * size + at));
        }
        BITFOLD_UNROLL for (int b = 0; b < blocks_per_tile; ++b) {
          sums[q][b] = settled(add_byte_products(sums[q][b], fields[b].values, weights));
        }
      }
    }
    BITFOLD_UNROLL for (int b = 0; b < blocks_per_tile; ++b) {
      Floats trailer[3];
      __builtin_memcpy(trailer, word(b, n_bytes), sizeof trailer);
      BITFOLD_UNROLL for (int q = 0; q < n_queries; ++q) {
        const TileQuery& query = queries[q];
        const int64_t row = first + b * width;
        store_estimates(sums[q][b], for_all_rows(query.rounded), splat(query.distance), trailer,
                        query.keys + row, query.errors + row);
      }
    }
  }
}

template <int most = queries_per_tile>
void estimate_tile(const uint8_t* panel, int64_t record_bytes, int64_t count,
                   const TileQuery* queries, int n_queries) {
  if (n_queries & most) estimate_tile_of<most>(panel, record_bytes, count, queries);
  if constexpr (most > 1) {
    estimate_tile<most / 2>(panel, record_bytes, count, queries + (n_queries & most), n_queries);
  }
}

float keep_least(const Estimates& rows, float z, const uint64_t* allowed, float* least, int64_t k) {
  const uint32_t* positions = rows.positions;
  const float *estimates = rows.keys, *errors = rows.errors;
  for (int64_t first = 0, count = rows.count; first < count; first += width) {
    float values[width];
    store(values, load(estimates + first) + settled(z * load(errors + first)));
    const uint32_t present = (1u << lesser<int64_t>(width, count - first)) - 1;
    for_each_bit(less_mask(load(values), splat(least[k - 1])) & present, [&](int i) {
      if (allowed && !has_bit(allowed, positions[first + i])) return;
      // Each place takes the middle one of its own value, the one before, and the new one.
      Floats before = splat(-taken);
      for (int64_t at = 0; at < k; at += width) {
        const Floats own = load(least + at);
        store(least + at,
              lane_min(own, lane_max(shuffled<ShiftIn>(before, own), splat(values[i]))));
        before = own;
      }
    });
  }
  return least[k - 1];
}

int64_t list_within(const Estimates& rows, float z, float limit, uint32_t* listed) {
  const auto [positions, estimates, errors, count] = rows;
  int64_t n_listed = 0;
  for (int64_t first = 0; first < count; first += 64) {
    const int64_t n = lesser<int64_t>(64, count - first);
    uint64_t beyond = 0;
    for (int64_t i = 0; i < n; i += width) {
      const Floats values = load(estimates + first + i) + settled(z * load(errors + first + i));
      // NaN, from a damaged file, is beyond every limit.
      beyond |= uint64_t{less_mask(splat(limit), lane_min(values, splat(taken)))} << i;
    }
    for_each_bit(~beyond & ~uint64_t{0} >> (64 - n),
                 [&](int i) { listed[n_listed++] = first + i; });
  }
  return n_listed;
}

}  // namespace

const CodeKernels code_kernels = {rotate,          round_query, squared_distance, centre_distances,
                                  take_least,      encode,      estimate,         lay_out,
                                  estimate_tile<>, keep_least,  list_within};

}  // namespace bitfold::search::BITFOLD_LEVEL
