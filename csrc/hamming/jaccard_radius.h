// Every code with at least a given Jaccard similarity, exactly.
#pragma once

#include "core/ragged_hits.h"
#include "hamming/scan.h"

namespace bitfold::hamming {

// Each query's hits come by distance, and then by row.
using JaccardHits = RaggedHits<float>;

// Throws TooManyHits as soon as there are over `max_hits`.
JaccardHits jaccard_radius(Context& context, Codes queries, const Base& base, double min_similarity,
                           int64_t max_hits);

}  // namespace bitfold::hamming
