// Top-k for the long lists of a rerank, where selecting costs as much as scanning.
#pragma once

#include "hamming/scan.h"

namespace bitfold {

using hamming::Codes, hamming::Base;

// Gives exactly what hamming::topk does. After a share s of the base, about s k of the nearest k
// have been seen, so it keeps little more than those. Where the order of the base defeats that
// guess, the query is searched again.
void speculative_topk(Context& context, Codes queries, const Base& base, Matrix<int32_t> distances,
                      Matrix<int64_t> rows);

}  // namespace bitfold
