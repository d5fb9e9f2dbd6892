// Near-duplicates among codes, as pairs or as groups.
#pragma once

#include <vector>

#include "core/parallel.h"
#include "hamming/sink.h"

namespace bitfold {

using hamming::Codes;

// Ordered by distance, then by left, then by right. left < right.
struct NearPairs {
  std::vector<int64_t> left, right;
  std::vector<int32_t> distances;
};

// Throws std::length_error as soon as there are over `max_pairs`.
NearPairs near_pairs(Context& context, Codes codes, int n_bits, int max_distance,
                     int64_t max_pairs);

// Group g is the rows from offsets[g] up to offsets[g + 1]. They ascend, as do the groups' first.
struct Groups {
  std::vector<int64_t> offsets, rows;
};

// The connected components of those pairs that have two rows or more.
Groups near_groups(Context& context, Codes codes, int n_bits, int max_distance);

}  // namespace bitfold
