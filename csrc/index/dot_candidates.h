// Candidates for the largest dot products, where a long row can beat one with a nearer code.
#pragma once

#include <vector>

#include "hamming/scan.h"
#include "index/measure.h"

namespace bitfold {

using hamming::Codes, hamming::Base;

// Every row's size, in the form that a scan reads.
struct Sizes {
  explicit Sizes(const KeptRows& sizes);

  std::vector<float> weights;  // relative to the greatest
  std::vector<float> radii;
  bool alike;  // whether the weights are so even that the nearest codes are the best candidates
};

// As hamming::topk, but by `closeness`. Equal `scores` mean a tie.
void dot_candidates(Context& context, Codes queries, const double* query_radii, const Base& base,
                    int n_bits, const Sizes& sizes, Matrix<int32_t> scores, Matrix<int64_t> rows);

}  // namespace bitfold
