// The graph that a search walks.
#pragma once

#include "core/parallel.h"
#include "search/cells.h"

namespace bitfold::search {

// Writes links_per_row positions for each row of `cells`, which has no links yet, and whose metric
// is not the dot product.
void link(Context& context, Cells cells, const Rows& rows, int64_t first_row, uint32_t* links);

}  // namespace bitfold::search
