// Exact searches over packed codes. Results are ordered by distance, then by row.
#pragma once

#include <vector>

#include "core/hit_budget.h"
#include "core/ragged_hits.h"
#include "hamming/scan.h"

namespace bitfold::hamming {

// Fills each query's row of the outputs, whose width, k, is at most base.n_eligible().
void topk(Context& context, Codes queries, const Base& base, Matrix<int32_t> distances,
          Matrix<int64_t> rows);

// The same for 1 - |a & b| / |a | b|. Two codes with no set bit are at distance 0.
void jaccard_topk(Context& context, Codes queries, const Base& base, Matrix<float> distances,
                  Matrix<int64_t> rows);

using RadiusHits = RaggedHits<int32_t>;

// `max_distance` is inclusive. Throws TooManyHits as soon as there are over `max_hits`.
RadiusHits radius(Context& context, Codes queries, const Base& base, int64_t max_distance,
                  int64_t max_hits);

void pairwise(Context& context, Codes a, Codes b, Matrix<int32_t> distances);

// distances[q][j] is the distance from query q to row rows[q][j] of the codes.
void distances_to(Context& context, Codes queries, Codes codes, Matrix<const int64_t> rows,
                  Matrix<int32_t> distances);

}  // namespace bitfold::hamming
