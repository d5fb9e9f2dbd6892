#include "search/cells.h"

#include <algorithm>
#include <cmath>

namespace bitfold::search {
namespace {

void place(const Frame& frame, const Query& query, double factor, float* values, float* spare) {
  const double *given = query.values().data(), *origin = frame.origin, scale = frame.scale;
  const int64_t n = query.values().size();
  for (int64_t i = 0; i < n; ++i) values[i] = (given[i] * factor - origin[i]) * scale;
  std::fill(values + n, values + frame.n_dimensions(), 0);
  code_kernels().rotate(values, spare, frame.n_dimensions(), frame.signs, frame.n_rounds);
}

double to_unit_length(const Query& query) {
  return query.squared_length() > 0 ? 1 / std::sqrt(query.squared_length()) : 0;
}

}  // namespace

float Frame::place_row(const Query& row, float* values, float* spare) const {
  place(*this, row, metric == Metric::cosine ? to_unit_length(row) : 1, values, spare);
  if (metric == Metric::dot) return std::max(0.0, 1 - row.squared_length() * scale * scale);
  return metric == Metric::cosine && row.squared_length() == 0;
}

void Frame::place_query(const Query& query, float* values, float* spare) const {
  place(*this, query, metric == Metric::euclidean ? 1 : to_unit_length(query) / scale, values,
        spare);
}

float Frame::key_of(const Query& query, double distance) const {
  const double widened = distance + 1e-6 * std::abs(distance);
  const double key = metric == Metric::euclidean ? (widened * scale) * (widened * scale)
                     : metric == Metric::cosine  ? 2 * widened + 1e-14
                                                 : 2 + 2 * widened * scale * to_unit_length(query);
  // Squares below this have lost their precision, or all of their value.
  constexpr double least_key = 1e-36;
  return key < no_key ? key + least_key : no_key;
}

}  // namespace bitfold::search
