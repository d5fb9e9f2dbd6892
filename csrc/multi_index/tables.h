// Radius search through the tables of multi-index hashing.
#pragma once

#include <vector>

#include "hamming/search.h"
#include "multi_index/table.h"

namespace bitfold::multi_index {

using hamming::Base, hamming::RadiusHits;

// Never changed once built, so any number of threads may search.
class Tables {
 public:
  Tables(Context& context, Codes codes, const Split& split);

  int64_t n_bytes() const;

  // As hamming::radius. The base's codes begin with those of the tables, or are the first of them.
  // Later codes are scanned, and so are all of them for a query that meets too many entries.
  RadiusHits radius(Context& context, Codes queries, const Base& base, int max_distance,
                    int64_t max_hits) const;

  // The time that new tables would save each of these queries, as a share of the time to build
  // them.
  static double rebuild_gain(const Tables* present, int64_t n_rows, int n_bits, int max_distance,
                             int64_t n_queries);

 private:
  Split split_;
  int64_t n_rows_;
  std::vector<Table> tables_;
};

}  // namespace bitfold::multi_index
