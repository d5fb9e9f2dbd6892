// Removes a large offset, such as that of Unix times, from columns that every sparse row has.
// With it, |a|^2 + |b|^2 - 2 a.b could rule out no pair, and each would have to be merged.
#pragma once

#include <cmath>
#include <utility>

#include "neighbors/search.h"

namespace bitfold::neighbors {

template <typename T>
class SparseCentring {
 public:
  explicit SparseCentring(const Join<Csr<T>>& join) {
    const Csr<T>& base = join.base;
    for (int64_t i = 0; i < base.offsets[1]; ++i)
      origin_.push_back({base.columns[i], base.values[i]});
    const double whole = squared_length();
    keep_shared(base);
    if (!join.self) keep_shared(join.queries);
    // A smaller offset is not worth a copy of the values.
    if (!(squared_length() > 0.999 * whole)) origin_.clear();
  }

  // The same distances, exactly. The result lives as long as this object.
  Join<Csr<T>> apply(const Join<Csr<T>>& join) {
    if (origin_.empty()) return join;
    const Csr<T> base = shifted(join.base, base_values_);
    const Csr<T> queries = join.self ? base : shifted(join.queries, query_values_);
    return {base, join.base_rows, queries, join.query_rows, join.self};
  }

 private:
  struct Entry {
    int32_t column;
    T value;
  };

  double squared_length() const {
    double sum = 0;
    for (const Entry entry : origin_) sum += double{entry.value} * entry.value;
    return sum;
  }

  // Where a row stores the column, or -1.
  static int64_t find(const Csr<T>& data, int64_t row, int32_t column) {
    const int32_t* end = data.columns + data.offsets[row + 1];
    const int32_t* found = std::lower_bound(data.columns + data.offsets[row], end, column);
    return found < end && *found == column ? found - data.columns : -1;
  }

  // Floats within a factor of two subtract exactly. Most data leaves no column after a few rows.
  void keep_shared(const Csr<T>& data) {
    for (int64_t row = 0; row < data.rows && !origin_.empty(); ++row) {
      const auto differs = [&](Entry entry) {
        const int64_t at = find(data, row, entry.column);
        const T ratio = at < 0 ? 0 : data.values[at] / entry.value;
        return !(ratio > 0.5 && ratio < 2);
      };
      origin_.erase(std::remove_if(origin_.begin(), origin_.end(), differs), origin_.end());
    }
  }

  Csr<T> shifted(Csr<T> data, std::vector<T>& values) const {
    values.assign(data.values, data.values + data.offsets[data.rows]);
    for (int64_t row = 0; row < data.rows; ++row) {
      for (const Entry entry : origin_) values[find(data, row, entry.column)] -= entry.value;
    }
    data.values = values.data();
    return data;
  }

  std::vector<Entry> origin_;  // what all rows share of the first
  std::vector<T> base_values_, query_values_;
};

}  // namespace bitfold::neighbors
