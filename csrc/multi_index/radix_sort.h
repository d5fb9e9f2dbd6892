// A stable sort by an unsigned key, in linear time.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/parallel.h"

namespace bitfold::multi_index {

template <typename T, typename Key>
void radix_sort(Context& context, std::vector<T>& items, std::vector<T>& spare, Key&& key) {
  if (items.size() < 2) return;
  uint64_t varying = 0;
  for (const T& item : items) varying |= key(item) ^ key(items[0]);
  const int digit_bits = items.size() < 4096 ? 7 : 11;
  const uint64_t digit_mask = (uint64_t{1} << digit_bits) - 1;
  size_t next[1 << 11];
  spare.resize(items.size());
  while (varying) {
    const int shift = __builtin_ctzll(varying);
    varying &= ~(digit_mask << shift);
    std::fill_n(next, digit_mask + 1, 0);
    for (const T& item : items) ++next[key(item) >> shift & digit_mask];
    std::exclusive_scan(next, next + digit_mask + 1, next, size_t{0});
    for (const T& item : items) spare[next[key(item) >> shift & digit_mask]++] = item;
    items.swap(spare);
    if (items.size() > 65536) context.checkpoint();
  }
}

}  // namespace bitfold::multi_index
