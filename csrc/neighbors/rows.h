// Lists of row numbers: all, a sample, or without surplus copies.
#pragma once

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include "core/groups.h"

namespace bitfold::neighbors {

using Rows = std::vector<int32_t>;
using Random = std::mt19937_64;

template <typename Container>
int64_t length(const Container& values) {
  return static_cast<int64_t>(values.size());
}

inline Rows all_rows(int64_t n) {
  Rows rows(n);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

// One from each of `count` equal stretches of [0, n), so that sorted input is sampled fairly.
inline Rows sample_below(int64_t n, int64_t count, Random& random) {
  Rows sample(std::min(n, count));
  for (int64_t i = 0; i < length(sample); ++i) {
    const int64_t begin = i * n / length(sample), end = (i + 1) * n / length(sample);
    sample[i] = begin + random() % (end - begin);
  }
  return sample;
}

inline Rows sample_of(const Rows& rows, int64_t count, Random& random) {
  Rows sample = sample_below(length(rows), count, random);
  for (int32_t& row : sample) row = rows[row];
  return sample;
}

using Groups = bitfold::Groups<int32_t>;

// Summed over a row, gives its hash. A zero adds nothing, whatever its sign, stored or not.
inline uint64_t hash_entry(int64_t column, double value) {
  uint64_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  bits = (bits ^ bits >> 32 ^ column * 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
  return value == 0 ? 0 : bits ^ bits >> 29;
}

// Of equal rows only the first `keep` can be anyone's neighbours. Returns the rows without the
// others, and calls surplus(row, first) for each of those, with the `keep` rows that it repeats.
template <typename Hash, typename Equal, typename Surplus>
Rows without_surplus_copies(int64_t n, int64_t keep, Hash&& hash, Equal&& equal,
                            Surplus&& surplus) {
  using Hashed = std::pair<uint64_t, int32_t>;
  const auto sorted_hashes = [&](const Rows& rows) {
    std::vector<Hashed> hashed;
    for (const int32_t row : rows) hashed.emplace_back(hash(row), row);
    std::sort(hashed.begin(), hashed.end());
    return hashed;
  };
  Rows rows = all_rows(n);
  if (n <= keep) return rows;

  // Copies too rare to meet in a sample cost the search less than hashing every row would.
  Random random;
  Rows sample(std::min<int64_t>(n / 8, 1024));
  for (int32_t& row : sample) row = random() % n;
  std::vector<Hashed> hashed = sorted_hashes(sample);
  const auto repeats = [](Hashed a, Hashed b) {
    return a.first == b.first && a.second != b.second;
  };
  if (std::adjacent_find(hashed.begin(), hashed.end(), repeats) == hashed.end()) return rows;

  hashed = sorted_hashes(rows);
  Rows first;
  for (int64_t i = 0; i < n; ++i) {
    const int32_t row = hashed[i].second;
    if (i == 0 || hashed[i].first != hashed[i - 1].first) {
      first.assign(1, row);
    } else if (!equal(first[0], row)) {
      continue;
    } else if (length(first) < keep) {
      first.push_back(row);
    } else {
      surplus(row, first);
      rows[row] = -1;
    }
  }
  rows.erase(std::remove(rows.begin(), rows.end(), -1), rows.end());
  return rows;
}

}  // namespace bitfold::neighbors
