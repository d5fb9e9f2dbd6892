#include "search/choice.h"

namespace bitfold::search {

int64_t count_chosen(const RowChoice& choice, int64_t begin, int64_t end) {
  if (!choice.rows && !choice.mask) return end - begin;
  int64_t count = 0;
  if (choice.rows) {
    for_each_chosen(choice, begin, end, [&](int64_t) { ++count; });
  } else {
    for_each_word(begin, end, [&](int64_t word, uint64_t bits) {
      count += __builtin_popcountll(bits & choice.mask[word]);
    });
  }
  return count;
}

std::vector<uint64_t> positions_of(const Cells& cells, int64_t begin, int64_t end,
                                   const RowChoice& choice) {
  std::vector<uint64_t> set(divide_up(cells.size, 64), choice.rows ? 0 : ~uint64_t{0});
  const auto flip = [&](int64_t row) {
    const uint32_t position = cells.positions[row - begin];
    if (position < cells.size) set[position / 64] ^= uint64_t{1} << position % 64;
  };
  if (choice.rows) {
    for_each_chosen(choice, begin, end, flip);
  } else if (choice.mask) {
    for_each_word(begin, end, [&](int64_t word, uint64_t bits) {
      for_each_bit(bits & ~choice.mask[word], [&](int bit) { flip(64 * word + bit); });
    });
  }
  return set;
}

std::vector<uint64_t> mask_of(const RowChoice& choice, int64_t n_rows) {
  std::vector<uint64_t> mask(divide_up(n_rows, 64) + 1);
  for_each_chosen(choice, 0, n_rows, [&](int64_t row) { set_bit(mask.data(), row); });
  return mask;
}

}  // namespace bitfold::search
