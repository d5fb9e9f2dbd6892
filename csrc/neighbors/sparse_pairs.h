// From the product of two sparse rows to their distance, and on to a collector.
//
// |a|^2 + |b|^2 - 2 a.b is summed in double, in the order of the columns. Unless most of it
// cancels, it is as accurate as a sum of squared differences, and is the distance. Closer pairs are
// merged.
#pragma once

#include "neighbors/distance.h"
#include "neighbors/search.h"

namespace bitfold::neighbors {

// Values are multiplied by a power of two that brings the base's largest near 1.
template <typename T>
double scale_of(const Csr<T>& base) {
  if constexpr (std::is_same_v<T, float>) return 1;
  double largest = std::numeric_limits<double>::min();
  for (int64_t i = 0; i < base.offsets[base.rows]; ++i)
    largest = std::max<double>(largest, std::abs(base.values[i]));
  return std::ldexp(1.0, -std::min(std::ilogb(largest), 1000));
}

// What the threads of a search share. Queries and rows are known by their positions in the join.
template <typename T>
struct SparsePairs {
  SparsePairs(const Join<Csr<T>>& of, Collector<T>& into)
      : join(of),
        collector(into),
        scale(scale_of(of.base)),
        base_norms(norms(of.base, of.base_rows)),
        query_norms(of.self ? base_norms : norms(of.queries, of.query_rows)),
        limits(of.query_rows.size()) {
    for (auto& each : limits) each.store(limit(into.initial_reach()), std::memory_order_relaxed);
  }

  std::vector<double> norms(const Csr<T>& data, const Rows& rows) {
    std::vector<double> squares;
    for (const int32_t row : rows) {
      double sum = 0;
      for (int64_t i = data.offsets[row]; i < data.offsets[row + 1]; ++i) {
        sum += (data.values[i] * scale) * (data.values[i] * scale);
      }
      squares.push_back(sum);
      longest = std::max(longest, data.offsets[row + 1] - data.offsets[row]);
    }
    return squares;
  }

  // With norms lowered by this factor, the sum is below the true squared distance.
  double lowering() const { return 1 - 4 * (longest + 8) * std::numeric_limits<double>::epsilon(); }

  double limit(T reach) const {
    using Limits = std::numeric_limits<T>;
    const double span = (reach * (1 + 4.0 * Limits::epsilon()) + Limits::denorm_min()) * scale;
    return span * span + 1e-280;
  }

  // The limit of a row that is also a query. Other rows accept nothing.
  double limit_as_query(int64_t position) const {
    return join.self ? limits[position].load(std::memory_order_relaxed) : -1;
  }

  // Of the squared distance, given the product of the scaled rows.
  double lower_bound(int64_t query, int64_t position, double product) const {
    return query_norms[query] * lowering() + base_norms[position] * lowering() - 2 * product;
  }

  T distance(int64_t query, int64_t position, double product) const {
    constexpr double max_cancellation = 16;
    const double norms = query_norms[query] + base_norms[position], square = norms - 2 * product;
    return square * max_cancellation >= norms && in_range<double>(square)
               ? std::sqrt(square) / scale
               : sparse_distance(join.queries, join.query_rows[query], join.base,
                                 join.base_rows[position]);
  }

  // Offers a pair to those of its two rows whose limits it may be within, and updates the limits.
  void offer(int64_t query, int64_t position, double product, double& query_limit,
             double& row_limit) {
    const double bound = lower_bound(query, position, product);
    const bool query_wants = !(bound > query_limit), row_wants = join.self && !(bound > row_limit);
    if (!query_wants && !row_wants) return;
    const T measured = distance(query, position, product);
    const int32_t query_row = join.query_rows[query], row = join.base_rows[position];
    if (query_wants) {
      query_limit = limit(collector.offer(query_row, row, measured));
      limits[query].store(query_limit, std::memory_order_relaxed);
    }
    if (row_wants) {
      row_limit = limit(collector.offer(row, query_row, measured));
      limits[position].store(row_limit, std::memory_order_relaxed);
    }
  }

  const Join<Csr<T>>& join;
  Collector<T>& collector;
  double scale;
  int64_t longest = 0;
  std::vector<double> base_norms, query_norms;
  std::vector<std::atomic<double>> limits;  // squared, and like the dense ones safe when stale
};

// One query at a time, spread over the columns, to be multiplied by rows of the base.
template <typename T>
class DenseQuery {
 public:
  explicit DenseQuery(const SparsePairs<T>& pairs) : pairs_(pairs), values_(pairs.join.base.cols) {}

  void load(int64_t query) {
    const Csr<T>& queries = pairs_.join.queries;
    for (int64_t i = begin_; i < end_; ++i) values_[queries.columns[i]] = 0;
    begin_ = queries.offsets[pairs_.join.query_rows[query]];
    end_ = queries.offsets[pairs_.join.query_rows[query] + 1];
    for (int64_t i = begin_; i < end_; ++i)
      values_[queries.columns[i]] = queries.values[i] * pairs_.scale;
  }

  // With the base's entries from `begin` to `end`. They are added in the order of the columns, so
  // that a pair has one distance whichever of its rows is the query.
  double product(int64_t begin, int64_t end) const {
    const Csr<T>& base = pairs_.join.base;
    const double scale = std::is_same_v<T, float> ? 1 : pairs_.scale;
    double sum = 0;
    for (int64_t i = begin; i < end; ++i)
      sum += values_[base.columns[i]] * (base.values[i] * scale);
    return sum;
  }

 private:
  const SparsePairs<T>& pairs_;
  std::vector<double> values_;
  int64_t begin_ = 0, end_ = 0;  // the loaded query's entries
};

}  // namespace bitfold::neighbors
