// The pairs of codes within a distance, in order.
#pragma once

#include <vector>

#include "core/parallel.h"
#include "hamming/sink.h"

namespace bitfold::multi_index {

using hamming::Codes;

// Ordered by distance, then by left, then by right. left < right.
struct NearPairs {
  std::vector<int64_t> left, right;
  std::vector<int32_t> distances;
};

// Throws TooManyHits as soon as there are over `max_pairs`.
NearPairs near_pairs(Context& context, Codes codes, int n_bits, int max_distance,
                     int64_t max_pairs);

}  // namespace bitfold::multi_index
