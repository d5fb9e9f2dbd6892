// Exact search among sparse rows, through a list of the rows that use each column.
#pragma once

#include <vector>

#include "search/hits.h"

namespace bitfold::search {

// Column columns[i] has the entries from offsets[i] up to offsets[i + 1]. Rows count from the first
// of the part, and values are those of the rows at unit length, which serves every metric.
struct Postings {
  const int32_t* columns;
  int64_t n_columns;
  const int64_t* offsets;
  const uint32_t* rows;
  const float* values;
  int64_t n_entries;
  const double* lengths;  // of each row
};

// A copy that holds only some of the rows.
class FilteredPostings {
 public:
  FilteredPostings(const Postings& all, int64_t first_row, int64_t n_rows, const uint64_t* kept);

  Postings view;

 private:
  std::vector<int64_t> offsets_;
  std::vector<uint32_t> rows_;
  std::vector<float> values_;
};

class PostingSearch {
 public:
  // Offers `hits` every row that could be one. `allowed` is a set of rows or null, and `own` is a
  // row to pass over. Returns the number of entries that it read.
  int64_t run(const Postings& postings, int64_t first_row, int64_t n_rows, const uint64_t* allowed,
              int64_t own, const Query& query, Metric metric, const Rows& rows, Hits& hits);

 private:
  struct Term {
    int64_t begin, end;
    double weight;
  };

  void find_terms(const Postings& postings, const Query& query);

  std::vector<Term> terms_;
  std::vector<float> cosines_;  // -0 for a row that shares no column with the query
  bool is_clean_ = true;
};

}  // namespace bitfold::search
