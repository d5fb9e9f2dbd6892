// The graph that a search walks.
#pragma once

#include "core/parallel.h"
#include "search/cells.h"

namespace bitfold::search {

// Writes links_per_row positions for each row of `cells`, whose metric is not the dot product.
// They are a draft if the cells have no links, and otherwise come from a walk of those.
void link(Context& context, const Cells& cells, const Rows& rows, int64_t first_row,
          uint32_t* links);

}  // namespace bitfold::search
