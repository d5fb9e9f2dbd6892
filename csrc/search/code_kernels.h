// Short codes of residuals, and the distances that they suggest. Compiled once per instruction set,
// and the same to the last bit at each.
//
// A row x belongs to a cell with centre c. Its residual r = x - c is rounded to a code u of two
// bits a dimension, from -1.5 to 1.5. As in RaBitQ (Gao and Long, 2024), <r, v> is near f <u, v>
// for any v, with f = |r|^2 / <u, r>. So
//
//     |q - x|^2  ~  |q - c|^2 + (|r|^2 + 2 f <u, c - o>) - 2 f <u, q - o>
//
// for any origin o. After a random rotation the error is normal, with a deviation of at most
// 2 |r| |q - c| tan(u, r) / sqrt(dimensions).
//
// q - o is rounded to bytes. Most cells share the origin 0, and so one rounding. A cell that is
// small beside its distance from there is "local": its origin is its centre.
#pragma once

#include "core/simd.h"
#include "core/views.h"

namespace bitfold::search {

constexpr int bits_per_dimension = 2, fields_per_byte = 8 / bits_per_dimension;

// A row's record is whole cache lines: its code, then this. Field i of byte j of the code stands
// for dimension i * (bytes of the code) + j.
struct Trailer {
  float bias;    // the bracket above
  float factor;  // 2 f
  float spread;  // the deviation of the error, over |q - c|
  uint32_t cell;
};
constexpr uint32_t local_bit = 1u << 31;

BITFOLD_INLINE constexpr int64_t dimensions_of(int64_t record_bytes) {
  return fields_per_byte * (record_bytes - sizeof(Trailer));
}

// Rounding a query moves <q, c> by about a fiftieth of the code's error, times |c| |q| / |r| |q -
// c|. Where neither ratio is above this, that adds a twentieth.
constexpr float most_shared_ratio = 4;

// A query less an origin, as step * bytes. Each field's bytes are as long as a record.
struct RoundedQuery {
  const int8_t* bytes;
  float step;
  int32_t sum;
  float least_distance;  // from a centre, as far as the error is concerned
  float local_distance;  // from the origin, if that is a centre
};

// Centres, of 7 bits a dimension about 64, in blocks that interleave four bytes of each.
constexpr int centres_per_block = 16;

struct RoundedCentres {
  const uint8_t* blocks;
  const float* steps;
  const float* squared_lengths;
  int64_t count;  // a multiple of centres_per_block
};

// What the estimates for one query read.
struct Estimator {
  const uint8_t* records;
  int64_t record_bytes;
  const float* centre_distances;
  uint32_t n_cells;
  RoundedQuery shared;
  RoundedQuery (*local)(void* owner, uint32_t cell);  // null if no cell is local
  void* owner;
};

// For the rows at some positions: their keys as estimated, and the deviations of the errors.
struct Estimates {
  const uint32_t* positions;
  const float *keys, *errors;
  int64_t count;  // at most most_estimates
};
constexpr int64_t most_estimates = 1024;

// One of the queries that scan the same rows of one cell, and where its estimates go.
struct TileQuery {
  RoundedQuery rounded;
  float distance;        // from the cell's centre
  float *keys, *errors;  // with room for most_estimates
};
constexpr int queries_per_tile = 8;

constexpr float taken = __builtin_inff();

struct CodeKernels {
  // Rotates `values` by rounds of butterflies, with n / 2 signs each. `spare` is as long.
  void (*rotate)(float* values, float* spare, int64_t n, const float* signs, int64_t n_rounds);
  // Rounds values - origin. A null origin is 0.
  RoundedQuery (*round_query)(const float* values, const float* origin, int64_t record_bytes,
                              int8_t* bytes);
  float (*squared_distance)(const float* a, const float* b, int64_t n);
  void (*centre_distances)(const RoundedQuery& query, float squared_length,
                           const RoundedCentres& centres, int64_t record_bytes, float* distances);
  // Lists a few of the least `values`, in any order, sets them to `taken`, and returns their
  // number.
  int64_t (*take_least)(float* values, int64_t n, uint32_t* listed);
  // Overwrites `values`, and as many after them. `lift` is added to every estimate.
  void (*encode)(float* values, const float* centre, uint32_t cell, float lift,
                 int64_t record_bytes, uint8_t* record);
  // Squared distances and the deviations of their errors, for the records at some positions.
  void (*estimate)(const Estimator& estimator, const uint32_t* positions, int64_t count,
                   float* estimates, float* errors);
  // Copies some records of one cell into `panel`, which has room for most_estimates.
  void (*lay_out)(const uint8_t* records, int64_t record_bytes, const uint32_t* positions,
                  int64_t count, uint8_t* panel);
  // What `estimate` gives for those records, for up to queries_per_tile queries.
  void (*estimate_tile)(const uint8_t* panel, int64_t record_bytes, int64_t count,
                        const TileQuery* queries, int n_queries);
  // Merges each key + z * error into the k ascending values of `least`, if its position is in
  // `allowed` or that is null. Returns the last of them.
  float (*keep_least)(const Estimates& rows, float z, const uint64_t* allowed, float* least,
                      int64_t k);
  // Lists each i for which keys[i] + z * errors[i] is at most `limit`.
  int64_t (*list_within)(const Estimates& rows, float z, float limit, uint32_t* listed);
};
BITFOLD_DISPATCH(CodeKernels, code_kernels)

// Estimates, errors and least values are read and written this far past their ends.
constexpr int64_t overrun = 16;

}  // namespace bitfold::search
