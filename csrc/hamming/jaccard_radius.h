// Every code with at least a given Jaccard similarity, exactly.
#pragma once

#include <vector>

#include "hamming/scan.h"

namespace bitfold::hamming {

// Query q's hits are the entries from offsets[q] up to offsets[q + 1], by distance and then by row.
struct JaccardHits {
  std::vector<int64_t> offsets;
  std::vector<float> distances;
  std::vector<int64_t> rows;
};

// Throws TooManyHits as soon as there are over `max_hits`.
JaccardHits jaccard_radius(Context& context, Codes queries, const Base& base, double min_similarity,
                           int64_t max_hits);

}  // namespace bitfold::hamming
