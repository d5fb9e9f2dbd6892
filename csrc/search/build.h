// The steps that make cells.
#pragma once

#include "core/parallel.h"
#include "search/cells.h"

namespace bitfold::search {

// From the one row of `point` to each of the rows.
void euclidean_distances(Context& context, const Rows& point, const Queries& rows,
                         double* distances);

// Rotates points that have been moved and scaled into the frame.
void rotate(const Frame& frame, Matrix<const float> points, Matrix<float> rotated);

// The cell of each of the rows, which is the first that a search for it would scan.
void assign(Context& context, const Frame& frame, const Centres& centres, const Queries& rows,
            uint32_t* homes);

// Writes the record of each row of `cells`.
void encode(Context& context, const Cells& cells, const Rows& rows, int64_t first_row,
            uint8_t* records);

// What Effort::cell_margin compares, for each query: how much farther than the nearest each centre
// is, and some true distances as distances in the frame.
void measure_margins(const Cells& cells, const Rows& queries, Matrix<const float> distances,
                     Matrix<float> gaps, Matrix<float> radii);

}  // namespace bitfold::search
