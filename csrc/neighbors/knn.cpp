// Checks a request, and chooses the way to search.
#include "neighbors/knn.h"

#include <optional>

#include "neighbors/distance.h"
#include "neighbors/search.h"
#include "neighbors/sparse_centring.h"

namespace bitfold::neighbors {
namespace {

// Below these, preparing the base costs more than it saves.
constexpr int64_t min_queries_to_sketch = 5;
constexpr int64_t min_pairs_to_sketch = 2000;
constexpr int64_t min_queries_to_drop_copies = 32;
constexpr int64_t min_queries_to_order = 512;

// Past this, rounding to int16 leaves no precision.
constexpr int64_t max_sketch_features = 1 << 20;

template <typename T>
void measure_all(Context& context, const DenseJoin<T>& join, Collector<T>& collector) {
  const Distance<T> distance(join.base.cols);
  const int64_t n = length(join.base_rows), grain = divide_up(1 << 16, join.base.cols);
  const int workers = context.workers_for(join.n_pairs() * (3 + 0.1 * join.base.cols));
  parallel_ranges(context, n, grain, workers, [&](int64_t begin, int64_t end, int) {
    constexpr int64_t batch = Distance<T>::batch;
    for (const int32_t query : join.query_rows) {
      const T *queries[batch], *rows[batch];
      std::fill_n(queries, batch, join.queries.row(query));
      double bound = distance.widen(collector.initial_reach());
      for (int64_t first = begin; first < end; first += batch) {
        const int64_t count = std::min(batch, end - first);
        for (int64_t i = 0; i < count; ++i) rows[i] = join.base.row(join.base_rows[first + i]);
        double squares[batch];
        distance.squares(queries, rows, count, squares);
        for (int64_t i = 0; i < count; ++i) {
          if (squares[i] > bound * bound && in_range<T>(squares[i])) continue;
          const T measured = distance.from_square(squares[i], queries[i], rows[i]);
          bound = distance.widen(collector.offer(query, join.base_rows[first + i], measured));
        }
      }
    }
  });
}

// Tries to finish a search approximately, and tells whether it did.
template <typename T>
using Shortcut = std::function<bool(const DenseJoin<T>&)>;

template <typename T>
void search(Context& context, const DenseJoin<T>& join, Collector<T>& collector,
            const Shortcut<T>& shortcut = {}, bool crowds_done = false) {
  const int64_t n_queries = length(join.query_rows), n_features = join.base.cols;
  if (std::min(n_queries, length(join.base_rows)) < min_queries_to_sketch ||
      join.n_pairs() < min_pairs_to_sketch || n_features > max_sketch_features) {
    measure_all(context, join, collector);
  } else if (!join.mirrored() && n_queries < min_queries_to_order) {
    search_stream(context, join, collector);
  } else if (n_features <= max_tree_features) {
    search_tree(context, join, collector);
  } else if (!crowds_done) {
    const auto search_crowd = [&](const DenseJoin<T>& crowd) {
      search(context, crowd, collector, shortcut);
    };
    const Rows rest = search_crowds<T>(context, join, collector, search_crowd);
    search(context, {join.base, join.base_rows, join.queries, rest, join.self}, collector, shortcut,
           true);
  } else if (!shortcut || !shortcut(join)) {
    search_blocks(context, join, collector);
  }
}

template <typename T>
void search(Context& context, const Join<Csr<T>>& given, Collector<T>& collector,
            const std::function<bool(const Join<Csr<T>>&)>& shortcut = {}) {
  SparseCentring<T> centring(given);
  const Join<Csr<T>> join = centring.apply(given);
  if (!shortcut || !shortcut(join)) search_sparse(context, join, collector);
}

template <typename T>
uint64_t hash_row(const Matrix<const T>& data, int64_t row) {
  uint64_t hash = 0;
  for (int64_t i = 0; i < data.cols; ++i) hash += hash_entry(i, data.row(row)[i]);
  return hash;
}

template <typename T>
uint64_t hash_row(const Csr<T>& data, int64_t row) {
  uint64_t hash = 0;
  for (int64_t i = data.offsets[row]; i < data.offsets[row + 1]; ++i) {
    hash += hash_entry(data.columns[i], data.values[i]);
  }
  return hash;
}

template <typename T>
bool equal_rows(const Matrix<const T>& data, int64_t a, int64_t b) {
  return std::equal(data.row(a), data.row(a) + data.cols, data.row(b));
}

template <typename T>
bool equal_rows(const Csr<T>& data, int64_t a, int64_t b) {
  return sparse_distance(data, a, data, b) == 0;
}

template <typename Data>
void check_shapes(const Data& base, const Data& queries) {
  if (base.cols < 1 || queries.cols != base.cols) {
    throw std::invalid_argument("base and queries must have the same, positive number of features");
  }
  if (std::min(base.rows, queries.rows) < 0 || std::max(base.rows, queries.rows) >= INT32_MAX) {
    throw std::invalid_argument("base and queries must each have fewer than 2^31 - 1 rows");
  }
}

template <typename T, typename Data>
void find_nearest(Context& context, const Data& base, const Data* given,
                  std::optional<Approximation> how, Matrix<T> distances, Matrix<int64_t> rows) {
  const bool self = given == nullptr;
  const Data& queries = self ? base : *given;
  check_shapes(base, queries);
  const int64_t k = rows.cols;
  if (rows.rows != queries.rows || distances.rows != rows.rows || distances.cols != k) {
    throw std::invalid_argument("distances and rows must have k columns, and a row for each query");
  }
  if (k == 0 || queries.rows == 0) return;
  if (k < 0 || k + self > base.rows) throw std::invalid_argument("k exceeds the number of rows");

  Nearest<T> nearest(queries.rows, k, self, how.has_value());
  const auto hash = [&](int64_t row) {
    if (row % 256 == 0) context.checkpoint();
    return hash_row(base, row);
  };
  const auto equal = [&](int64_t a, int64_t b) { return equal_rows(base, a, b); };
  const auto answer_copy = [&](int32_t row, const Rows& first) {
    for (int64_t i = 0; self && i < k; ++i) nearest.offer(row, first[i], 0);
  };
  const Rows base_rows =
      queries.rows < min_queries_to_drop_copies
          ? all_rows(base.rows)
          : without_surplus_copies(base.rows, k + self, hash, equal, answer_copy);
  const Rows query_rows = self ? base_rows : all_rows(queries.rows);
  const Join<Data> join{base, base_rows, queries, query_rows, self};

  if constexpr (std::is_same_v<Data, Matrix<const T>>) {
    search<T>(context, join, nearest, [&](const DenseJoin<T>& part) {
      return how && search_cells(context, part, *how, nearest);
    });
  } else {
    search<T>(context, join, nearest, [&](const Join<Data>& centred) {
      return how && search_impact_lists(context, centred, how->seed, nearest);
    });
  }
  nearest.write(context, distances, rows);
}

}  // namespace

template <typename T, typename Data>
void knn(Context& context, const Data& base, const Data* queries, Matrix<T> distances,
         Matrix<int64_t> rows) {
  find_nearest(context, base, queries, std::nullopt, distances, rows);
}

template <typename T, typename Data>
void approximate_knn(Context& context, const Data& base, const Data* queries, Approximation how,
                     Matrix<T> distances, Matrix<int64_t> rows) {
  find_nearest(context, base, queries, how, distances, rows);
}

template <typename T, typename Data>
Ragged<T> radius_neighbors(Context& context, const Data& base, const Data* given, T radius,
                           int64_t max_hits) {
  const Data& queries = given ? *given : base;
  check_shapes(base, queries);
  if (!(radius >= 0)) throw std::invalid_argument("radius must be at least 0");
  Within<T> within(queries.rows, radius, given == nullptr, max_hits);
  const Rows base_rows = all_rows(base.rows), query_rows = all_rows(queries.rows);
  if (base.rows > 0 && queries.rows > 0) {
    search(context, Join<Data>{base, base_rows, queries, query_rows, given == nullptr}, within);
  }
  return within.finish(context);
}

#define BITFOLD_INSTANTIATE(T, Data)                                                          \
  template void knn(Context&, const Data&, const Data*, Matrix<T>, Matrix<int64_t>);          \
  template void approximate_knn(Context&, const Data&, const Data*, Approximation, Matrix<T>, \
                                Matrix<int64_t>);                                             \
  template Ragged<T> radius_neighbors(Context&, const Data&, const Data*, T, int64_t);
BITFOLD_INSTANTIATE(float, Matrix<const float>)
BITFOLD_INSTANTIATE(double, Matrix<const double>)
BITFOLD_INSTANTIATE(float, Csr<float>)
BITFOLD_INSTANTIATE(double, Csr<double>)

}  // namespace bitfold::neighbors
