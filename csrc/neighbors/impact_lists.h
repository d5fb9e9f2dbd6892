// An inverted index that guesses which sparse rows are nearest to a query, from a part of it.
//
// Near rows x have a large q.x - |x|^2 / 2. With m the mean row, that is the row's own prior,
// m.x - |x|^2 / 2, plus a term (q[c] - m[c]) x[c] for each column c. Only the largest terms in the
// query's columns are added up: the prior stands in for the many small ones of common columns.
#pragma once

#include <vector>

#include "core/parallel.h"
#include "neighbors/rows.h"

namespace bitfold::neighbors {

// A float that is not NaN above a 32-bit tag. As integers, they sort by falling value, then by tag.
using Ranked = uint64_t;

class ImpactLists {
 public:
  // Indexes the `rows` of `base`, which are then known by their positions in `rows`.
  template <typename T>
  ImpactLists(Context& context, const Csr<T>& base, const Rows& rows);

  // One thread's scratch memory.
  class Reader {
   public:
    explicit Reader(const ImpactLists& lists);

    // Adds up about `n_terms` terms, and returns the `n_wanted` most promising positions, best
    // first. There are fewer if the terms reach fewer.
    template <typename T>
    const Rows& candidates(const Csr<T>& queries, int64_t query, int64_t n_terms, int64_t n_wanted);

    int64_t n_terms_read() const { return n_read_; }

   private:
    struct Cursor {
      const Ranked *begin, *next, *end;
      float weight;
    };
    struct Score {
      float sum, prior;
    };

    void choose_terms(int64_t n_terms);
    void add_terms();
    void select(int64_t n_wanted);

    const ImpactLists& lists_;
    std::vector<Score> scores_;  // by position; the sums are zero between queries
    std::vector<Cursor> cursors_;
    std::vector<Ranked> heads_, best_;
    Rows candidates_;
    int64_t n_read_ = 0;
  };

 private:
  // Each column has a list of its positive values, and one of its negative ones.
  static int64_t list_of(int64_t column, double value) { return 2 * column + (value < 0); }

  double scale_;  // brings the largest value to 1, so that sums fit a float
  std::vector<double> mean_;
  std::vector<float> priors_;
  std::vector<int64_t> offsets_;
  std::vector<Ranked> entries_;  // magnitudes and positions, the largest of a list first
  std::vector<float> marks_;     // the magnitudes of entries at even steps, which stay in the cache
};

}  // namespace bitfold::neighbors
