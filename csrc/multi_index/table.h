// One lookup table of multi-index hashing.
#pragma once

#include <vector>

#include "core/huge_pages.h"
#include "core/parallel.h"
#include "multi_index/match.h"

namespace bitfold::multi_index {

// Rows grouped by the key of one substring. Each entry has its code's folded word beside it, so a
// bucket is read in one sweep, and the codes themselves only for likely hits.
struct Table {
  Substring part;
  HugeVector<uint32_t> offsets;  // bucket b holds the entries from offsets[b] to offsets[b + 1]
  HugeVector<uint64_t> words;
  HugeVector<uint32_t> rows;

  Table() = default;
  Table(Context& context, Codes codes, Substring part);
};

TableSearch prepare_search(const Split& split, int table, const Table& entries, Codes codes,
                           int max_distance);

// Every word of `key_bits` bits that has at most `radius` set.
std::vector<uint32_t> flips_within(int key_bits, int radius);

// Calls visit(match) for each hit among the entries from `begin` to `end`. Returns the cost of
// its checks.
template <typename Visit>
int64_t for_each_match(const MatchKernels& kernels, const TableSearch& search, const uint8_t* query,
                       uint64_t word, int64_t begin, int64_t end, Visit&& visit) {
  constexpr int64_t step = 512;
  Match found[step];
  int64_t spent = 0;
  for (; begin < end; begin += step) {
    const int64_t n =
        kernels.match(search, query, word, begin, lesser(end, begin + step), found, spent);
    for (int64_t i = 0; i < n; ++i) visit(found[i]);
  }
  return spent;
}

}  // namespace bitfold::multi_index
