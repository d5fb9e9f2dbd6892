// What one thread of a search writes to.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "search/cell_search.h"
#include "search/postings.h"

namespace bitfold::search {

// The rows that were estimated.
struct Work {
  int64_t n_scanned = 0, n_walked = 0;
};

// What one query found in one part, if it was scanned with others.
struct ScannedAhead {
  std::optional<float> nearest_centre;
  Contenders contenders;
  int64_t n_scanned = 0;
};

struct Workspace {
  Query query;
  Hits hits;
  std::vector<CellSearch> searches;
  std::vector<ScannedAhead*> ahead;  // for each part, or null
  std::vector<std::pair<float, int>> order;
  PostingSearch posting_search;
  Work work;
};

}  // namespace bitfold::search
