// Sets of rows, as the scans take them.
#pragma once

#include <vector>

#include "core/views.h"

namespace bitfold::ids {

// `size` distinct rows: listed in order if they are few, and otherwise as a mask.
struct Selection {
  std::vector<int64_t> rows;
  std::vector<uint64_t> mask;  // empty if the rows are listed
  int64_t size = 0;
};

// `chosen` are below `n_rows`, in any order, and may repeat. Negative ones are skipped.
Selection select_rows(const int64_t* chosen, int64_t n_chosen, int64_t n_rows);

}  // namespace bitfold::ids
