// One query at a time, and its true distances to stored rows.
#pragma once

#include <vector>

#include "search/distance_kernels.h"

namespace bitfold::search {

class Query {
 public:
  // Takes a row, which is dense or sparse as the rows that it will meet. With `precise`, every sum
  // is in double. Throws std::invalid_argument for NaN and infinity.
  void load(const Rows& rows, int64_t row, bool precise = false);

  // Until the next `load`, the rows to measure are some that were measured just now.
  void expect_cached_rows() { dense_.rows_are_cached = true; }

  void measure(Metric metric, const Rows& rows, const int64_t* chosen, int64_t count,
               double* distances) const;

  // Every value of a dense query, or the stored ones of a sparse query.
  const std::vector<double>& values() const { return values_; }
  const int32_t* columns() const { return columns_; }
  double squared_length() const { return dense_.squared_length; }

 private:
  template <typename Stored>
  double sparse_distance(Metric metric, const int32_t* columns, const Stored* values,
                         int64_t count) const;

  DenseQuery dense_{};
  std::vector<double> values_;
  std::vector<float> floats_;
  const int32_t* columns_ = nullptr;
};

}  // namespace bitfold::search
