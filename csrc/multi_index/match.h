// Compares a query with the entries of one bucket. Compiled once per instruction set.
#pragma once

#include "core/simd.h"
#include "multi_index/split.h"

namespace bitfold::multi_index {

struct Match {
  uint32_t row;
  int32_t distance;
};

constexpr int words_read_past_end = 16;

// One table, searched to one distance.
struct TableSearch {
  Codes codes;  // entries whose rows are beyond these are passed over
  const uint64_t* words;
  const uint32_t* rows;
  int max_distance;
  int table;

  // Of the tables up to this one. A hit belongs to the first whose substring is within its radius.
  int starts[Split::max_tables + 1];
  int radii[Split::max_tables];
  uint64_t masks[Split::max_tables];  // the substring within the word, for codes that fit one
};

struct MatchKernels {
  // Writes the hits among the entries from `begin` to `end`, and returns their number. Adds
  // the cost of its checks to `spent`.
  int64_t (*match)(const TableSearch& search, const uint8_t* query, uint64_t word, int64_t begin,
                   int64_t end, Match* found, int64_t& spent);
};
BITFOLD_DISPATCH(MatchKernels, match_kernels)

}  // namespace bitfold::multi_index
