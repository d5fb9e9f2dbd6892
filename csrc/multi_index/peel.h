// Sets of near codes, as core/peel.h finds them.
#pragma once

#include "core/parallel.h"
#include "hamming/sink.h"

namespace bitfold::multi_index {

void peel_by_distance(Context& context, hamming::Codes codes, int n_bits, int max_distance,
                      bool chains, int64_t* claimants);

void peel_by_jaccard(Context& context, hamming::Codes codes, double min_similarity, bool chains,
                     int64_t* claimants);

}  // namespace bitfold::multi_index
