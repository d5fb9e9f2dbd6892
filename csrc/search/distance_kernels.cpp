#include "search/distance_kernels.h"

#include "simd/distance.h"

namespace bitfold::search::BITFOLD_LEVEL {
namespace {

using namespace bitfold::BITFOLD_LEVEL;

// Float sums give a cosine to about 1e-7, which cannot order rows that are nearer than this.
constexpr double least_float_cosine_distance = 1e-3;

DenseQuery prepare(const RowSet& set, int64_t row, double* doubles, float* floats) {
  const int64_t n = set.width;
  with_values(set, [&](auto* values) {
    const auto* from = values + row * n;
    int64_t i = 0;
    for (; i + lanes<double> <= n; i += lanes<double>) {
      store(doubles + i, load_as<double, vector_bytes>(from + i));
    }
    for (; i < n; ++i) doubles[i] = value_of(from[i]);
  });
  int64_t n_rounded = 0;
  for (int64_t i = 0; i < n; ++i) n_rounded += (floats[i] = doubles[i]) != doubles[i];
  return {doubles, n_rounded ? nullptr : floats, dot_product<double>(doubles, doubles, n)};
}

// Whether a float sum is far enough from overflow and underflow to be trusted.
BITFOLD_INLINE bool is_moderate(double sum) {
  return __builtin_fabs(sum) > 1e-25 && __builtin_fabs(sum) < 1e38;
}

// Sums in T, and tells whether that was precise enough.
template <Metric metric, typename T, typename Stored>
BITFOLD_INLINE bool try_distance(const T* query, double square, const Stored* row, int64_t n,
                                 double& distance) {
  if constexpr (metric == Metric::euclidean) {
    const double sum = squared_distance<T>(query, row, n);
    distance = __builtin_sqrt(sum);
    return is_moderate(sum);
  }
  const double product = dot_product<T>(query, row, n);
  if constexpr (metric == Metric::dot) {
    distance = 0 - product;
    return is_moderate(product);
  }
  const double own = dot_product<T>(row, row, n);
  distance = cosine_distance(product, square, own);
  return is_moderate(product) && is_moderate(own) && distance >= least_float_cosine_distance;
}

template <Metric metric, typename Stored>
BITFOLD_INLINE double distance_to(const DenseQuery& query, const Stored* row, int64_t n) {
  double distance;
  if constexpr (sizeof(Stored) <= sizeof(float)) {
    if (query.floats &&
        try_distance<metric>(query.floats, query.squared_length, row, n, distance)) {
      return distance;
    }
  }
  try_distance<metric>(query.doubles, query.squared_length, row, n, distance);
  return distance;
}

BITFOLD_INLINE void prefetch_row(const Rows& rows, int64_t row) {
  const RowSet& set = rows.set_of(row);
  const int64_t n_bytes = set.width * with_values(set, [](auto* values) { return sizeof *values; });
  const char* start = static_cast<const char*>(set.values) + row * n_bytes;
  for (int64_t i = 0; i < lesser<int64_t>(n_bytes + 63, 2048); i += 64)
    __builtin_prefetch(start + i);
}

template <Metric metric>
void measure_by(const DenseQuery& query, const Rows& rows, const int64_t* chosen, int64_t count,
                double* distances) {
  constexpr int64_t ahead = 3;
  // The hardware fetches a run of rows by itself.
  const bool scattered =
      !query.rows_are_cached && count > 1 && chosen[count - 1] - chosen[0] != count - 1;
  for (int64_t i = 0; scattered && i < lesser(ahead, count); ++i) prefetch_row(rows, chosen[i]);
  for (int64_t i = 0; i < count; ++i) {
    if (scattered && i + ahead < count) prefetch_row(rows, chosen[i + ahead]);
    int64_t row = chosen[i];
    const RowSet& set = rows.set_of(row);
    distances[i] = with_values(set, [&](auto* values) {
      return distance_to<metric>(query, values + row * set.width, set.width);
    });
  }
}

void measure(Metric metric, const DenseQuery& query, const Rows& rows, const int64_t* chosen,
             int64_t count, double* distances) {
  const auto kernel = metric == Metric::euclidean ? measure_by<Metric::euclidean>
                      : metric == Metric::cosine  ? measure_by<Metric::cosine>
                                                  : measure_by<Metric::dot>;
  kernel(query, rows, chosen, count, distances);
}

}  // namespace

const DistanceKernels distance_kernels = {prepare, measure};

}  // namespace bitfold::search::BITFOLD_LEVEL
