#include "search/query.h"

#include <cmath>
#include <stdexcept>
#include <utility>

namespace bitfold::search {
namespace {

std::pair<int64_t, int64_t> entries_of(const RowSet& set, int64_t row) {
  const int64_t begin = set.offsets[row], end = set.offsets[row + 1];
  if (begin < 0 || end < begin || end > set.n_values) refuse_damage();
  return {begin, end - begin};
}

}  // namespace

void refuse_damage() {
  throw std::invalid_argument("the index's file is damaged: a number is out of range");
}

void Query::load(const Rows& rows, int64_t row, bool precise) {
  const RowSet& set = rows.set_of(row);
  if (set.offsets) {
    const auto [first, count] = entries_of(set, row);
    values_.resize(count);
    columns_ = set.columns + first;
    with_values(set, [&, first = first](auto* values) {
      for (size_t i = 0; i < values_.size(); ++i) values_[i] = value_of(values[first + i]);
    });
    dense_ = {};
    for (const double value : values_) dense_.squared_length += value * value;
  } else {
    values_.resize(set.width);
    floats_.resize(set.width);
    dense_ = distance_kernels().prepare(set, row, values_.data(), floats_.data());
    if (precise) dense_.floats = nullptr;
  }
  if (!std::isfinite(dense_.squared_length)) {
    throw std::invalid_argument("a row holds NaN or infinity, or is too long to measure");
  }
}

// By merging the columns, so that nothing cancels, whatever the size of a shared value.
template <typename Stored>
double Query::sparse_distance(Metric metric, const int32_t* columns, const Stored* values,
                              int64_t count) const {
  const int64_t n_asked = values_.size();
  double square = 0, product = 0, own = 0;
  const auto add = [&](double asked, double stored) {
    square += (asked - stored) * (asked - stored);
    product += asked * stored;
    own += stored * stored;
  };
  int64_t i = 0, j = 0;
  while (i < n_asked && j < count) {
    const bool is_asked = columns_[i] <= columns[j], is_stored = columns[j] <= columns_[i];
    add(values_[i] * is_asked, value_of(values[j]) * is_stored);
    i += is_asked;
    j += is_stored;
  }
  for (; i < n_asked; ++i) add(values_[i], 0);
  for (; j < count; ++j) add(0, value_of(values[j]));
  if (metric == Metric::euclidean) return std::sqrt(square);
  return metric == Metric::dot ? 0 - product : cosine_distance(product, squared_length(), own);
}

void Query::measure(Metric metric, const Rows& rows, const int64_t* chosen, int64_t count,
                    double* distances) const {
  if (!rows.is_sparse()) {
    return distance_kernels().measure(metric, dense_, rows, chosen, count, distances);
  }
  for (int64_t i = 0; i < count; ++i) {
    int64_t row = chosen[i];
    const RowSet& set = rows.set_of(row);
    const auto entries = entries_of(set, row);
    uint32_t greatest = 0;
    for (int64_t j = 0; j < entries.second; ++j)
      greatest = greater<uint32_t>(greatest, set.columns[entries.first + j]);
    if (greatest >= set.width) refuse_damage();
    distances[i] = with_values(set, [&](auto* values) {
      return sparse_distance(metric, set.columns + entries.first, values + entries.first,
                             entries.second);
    });
  }
}

}  // namespace bitfold::search
