// All pairs of codes within a distance.
#pragma once

#include <functional>
#include <vector>

#include "core/parallel.h"
#include "hamming/sink.h"

namespace bitfold::multi_index {

using hamming::Codes;

struct Pair {
  uint32_t left, right;
  int32_t distance;
};

// Hands each pair to `take` once, in any order, in batches, and never from two threads at once.
// `take` may stop the work by throwing. There are fewer than 2^32 codes.
void join(Context& context, Codes codes, int n_bits, int max_distance,
          const std::function<void(const std::vector<Pair>&)>& take);

}  // namespace bitfold::multi_index
