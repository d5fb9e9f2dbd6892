#include "multi_index/table.h"

#include <algorithm>

#include "core/groups.h"

namespace bitfold::multi_index {

constexpr int64_t rows_per_checkpoint = 1 << 20;

Table::Table(Context& context, Codes codes, Substring part)
    : part(part),
      offsets((size_t{1} << part.key_bits) + 2),
      words(codes.rows + words_read_past_end),
      rows(codes.rows) {
  const auto count = [&](auto&& add) {
    for (int64_t row = 0; row < codes.rows; ++row) {
      if (row % rows_per_checkpoint == 0) context.checkpoint();
      add(part.key(codes.row(row)));
    }
  };
  const auto fill = [&](auto&& place) {
    constexpr int64_t step = 64;
    for (int64_t first = 0; first < codes.rows; first += step) {
      if (first % rows_per_checkpoint == 0) context.checkpoint();
      const int64_t n = lesser(step, codes.rows - first);
      uint32_t places[step];
      for (int64_t i = 0; i < n; ++i) {
        places[i] = place(part.key(codes.row(first + i)));
        __builtin_prefetch(words.data() + places[i], 1);
        __builtin_prefetch(rows.data() + places[i], 1);
      }
      for (int64_t i = 0; i < n; ++i) {
        words[places[i]] = folded_word(codes.row(first + i), codes.cols);
        rows[places[i]] = first + i;
      }
    }
  };
  counting_sort(offsets, count, fill);
}

TableSearch prepare_search(const Split& split, int table, const Table& entries, Codes codes,
                           int max_distance) {
  TableSearch search{codes, entries.words.data(), entries.rows.data(), max_distance, table, {}, {},
                     {}};
  for (int t = 0; t <= table; ++t) {
    const int begin = search.starts[t], end = split.start(t + 1);
    search.starts[t + 1] = end;
    search.radii[t] = split.radius(t, max_distance);
    if (codes.cols <= 8) search.masks[t] = ~uint64_t{0} << (64 - end + begin) >> begin;
  }
  return search;
}

std::vector<uint32_t> flips_within(int key_bits, int radius) {
  std::vector<uint32_t> flips{0};
  size_t shell = 0;
  for (int n_set = 0; n_set < std::min(radius, key_bits); ++n_set) {
    for (const size_t end = flips.size(); shell < end; ++shell) {
      // Setting only bits below the lowest makes each word once.
      const int lowest = __builtin_ctz(flips[shell] | 1u << key_bits);
      for (int bit = 0; bit < lowest; ++bit) flips.push_back(flips[shell] | 1u << bit);
    }
  }
  return flips;
}

}  // namespace bitfold::multi_index
