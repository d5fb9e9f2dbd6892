// Dense rows in cells: a short code for each, and perhaps links to its neighbours.
//
// Rows stand in the order of their cells, and a "position" is a place in that order. The arrays may
// be mapped from a damaged file, so what they hold is checked as it is used.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "search/code_kernels.h"
#include "search/query.h"

namespace bitfold::search {

// The space in which every metric is a squared Euclidean distance, called a key.
//
// A row is moved by -origin, scaled into the unit ball, and rotated. For the cosine it is first
// brought to unit length. For the cosine and the dot product a query is too, and a row's "lift",
// 1 - |x|^2, is added to its keys, which leaves 2 - 2 <q, x>.
struct Frame {
  Metric metric;
  const double* origin;
  double scale;
  const float* signs;
  int64_t n_rounds;
  int64_t record_bytes;

  int64_t n_dimensions() const { return dimensions_of(record_bytes); }

  // Each writes n_dimensions() values, and needs as many spare. A row returns its lift.
  float place_row(const Query& row, float* values, float* spare) const;
  void place_query(const Query& query, float* values, float* spare) const;

  // A key that no row at this true distance exceeds.
  float key_of(const Query& query, double distance) const;
};

constexpr float no_key = 1e38f;

// The bits of a key ascend with it, much as its logarithm does.
inline int32_t ordered_bits(float key) {
  int32_t bits;
  std::memcpy(&bits, &key, sizeof bits);
  return std::max(bits, 0);
}

struct Centres {
  const float* values;
  const float* own_keys;  // the mean key of each cell's rows, for a query at its centre
  RoundedCentres rounded;
  const uint32_t* local;  // the local cells, ascending
  int64_t n_local;
  int64_t count;

  // In many dimensions a wide cell's centre is much nearer than its rows, and a tight one's is not.
  // So cells whose centres are far behind the nearest may yet have the hits.
  float mean_key(uint32_t cell, float distance) const {
    return distance * distance + own_keys[cell];
  }
  bool is_local(uint32_t cell) const { return std::binary_search(local, local + n_local, cell); }
};

constexpr int64_t links_per_row = 32;
constexpr uint32_t no_position = ~uint32_t{0};

struct Cells {
  Frame frame;
  Centres centres;
  const int64_t* offsets;  // cell c holds the positions from offsets[c] up to offsets[c + 1]
  const uint8_t* records;
  const uint32_t* rows;       // by position, counted from the first row of the part
  const uint32_t* positions;  // by row, or no_position for one that was removed before
  const uint32_t* links;      // null, or links_per_row positions for each, padded with its own
  int64_t size;

  std::pair<int64_t, int64_t> positions_in(uint32_t cell) const {
    const int64_t begin = offsets[cell], end = offsets[cell + 1];
    if (begin < 0 || end < begin || end > size) refuse_damage();
    return {begin, end};
  }
};

}  // namespace bitfold::search
