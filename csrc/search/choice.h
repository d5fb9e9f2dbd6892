// Some of the rows, listed or as a mask.
#pragma once

#include <algorithm>
#include <vector>

#include "core/bits.h"
#include "search/cells.h"

namespace bitfold::search {

// `rows` if that is not null, else the rows in `mask` if that is not null, else all.
struct RowChoice {
  const int64_t* rows = nullptr;
  int64_t n_rows = 0;
  const uint64_t* mask = nullptr;
};

template <typename Visit>
void for_each_chosen(const RowChoice& choice, int64_t begin, int64_t end, Visit&& visit) {
  if (!choice.rows) return for_each_member(choice.mask, begin, end, visit);
  const int64_t* last = choice.rows + choice.n_rows;
  for (const int64_t* row = std::lower_bound(choice.rows, last, begin); row < last && *row < end;
       ++row) {
    visit(*row);
  }
}

int64_t count_chosen(const RowChoice& choice, int64_t begin, int64_t end);

std::vector<uint64_t> mask_of(const RowChoice& choice, int64_t n_rows);

// The positions of the chosen rows, in cells that hold the rows from `begin` up to `end`. For a
// mask, the time follows the rows that it leaves out.
std::vector<uint64_t> positions_of(const Cells& cells, int64_t begin, int64_t end,
                                   const RowChoice& choice);

}  // namespace bitfold::search
