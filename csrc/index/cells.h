// An inverted file over the codes, so that a query of a large index scans only those near it.
#pragma once

#include "core/parallel.h"
#include "hamming/sink.h"

namespace bitfold {

using hamming::Codes;

// Cell i holds the entries from offsets[i] up to offsets[i + 1]. Together they are the first
// codes.rows rows of the index. Offsets and rows may come from a damaged file.
struct Cells {
  Codes centres;
  const int64_t* offsets;
  const int64_t* rows;
  Codes codes;
};

// Gives each centre the bits of the majority of the codes whose home it is. A tie changes nothing.
void move_centres(Codes codes, const int64_t* homes, Matrix<uint8_t> centres);

// Like hamming::topk over `all` with a `mask`, which may be null, but a code in a far cell can be
// missed. Rows after those in the cells are scanned. Returns the number of codes compared.
int64_t nearest_in_cells(Context& context, Codes queries, const Cells& cells, Codes all,
                         const uint64_t* mask, Matrix<int32_t> distances, Matrix<int64_t> rows);

}  // namespace bitfold
