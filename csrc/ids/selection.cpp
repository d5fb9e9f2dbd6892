#include "ids/selection.h"

#include <algorithm>

#include "core/bits.h"

namespace bitfold::ids {

namespace {

// Sorting a row costs as much as clearing and reading this many bits of a mask.
constexpr int64_t rows_per_sorted = 2048;

// A scan copies each listed row, so with more than this share it is faster through a mask.
constexpr double most_listed = 0.25;

}  // namespace

Selection select_rows(const int64_t* chosen, int64_t n_chosen, int64_t n_rows) {
  Selection selection;
  auto& [rows, mask, size] = selection;
  if (n_chosen * rows_per_sorted <= n_rows) {
    std::copy_if(chosen, chosen + n_chosen, std::back_inserter(rows),
                 [](int64_t row) { return row >= 0; });
    std::sort(rows.begin(), rows.end());
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    size = rows.size();
    return selection;
  }
  mask.resize(divide_up(n_rows, 64));
  int64_t count = 0;
  for (int64_t i = 0; i < n_chosen; ++i) {
    if (chosen[i] < 0) continue;
    uint64_t& word = mask[chosen[i] >> 6];
    count += ~word >> (chosen[i] & 63) & 1;
    word |= uint64_t{1} << (chosen[i] & 63);
  }
  size = count;
  if (size > most_listed * n_rows) return selection;
  rows.resize(size);
  int64_t *next = rows.data(), first = 0;
  for (const uint64_t word : mask) {
    for_each_bit(word, [&](int bit) { *next++ = first + bit; });
    first += 64;
  }
  mask.clear();
  return selection;
}

}  // namespace bitfold::ids
