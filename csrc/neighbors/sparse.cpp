// Search among sparse rows. A block of queries is indexed by column, and the base runs past it.
#include <optional>
#include <utility>

#include "neighbors/sparse_pairs.h"

namespace bitfold::neighbors {
namespace {

// A column that this share of a block's rows use is kept dense, and added a vector at a time.
constexpr int64_t dense_ratio = 6;
constexpr int64_t rows_per_task = 256;
constexpr int64_t min_queries_for_block = 4;

int64_t block_size(int64_t n_queries) {
  return std::clamp<int64_t>(round_up(n_queries / 8, strip_size), 512, 2048);
}

template <typename T>
class QueryBlock {
 public:
  QueryBlock(SparsePairs<T>& pairs, int64_t begin, int64_t end)
      : first(begin),
        pairs_(pairs),
        size_(end - begin),
        padded_(round_up(size_, strip_size)),
        products_(padded_ + scatter_step),
        norms_(padded_),
        limits_(padded_),
        found_(padded_) {
    const Csr<T>& queries = pairs.join.queries;
    const auto each_entry = [&](auto&& visit) {
      for (int64_t query = 0; query < size_; ++query) {
        const int32_t row = pairs.join.query_rows[begin + query];
        for (int64_t i = queries.offsets[row]; i < queries.offsets[row + 1]; ++i) {
          visit(query, queries.columns[i], queries.values[i] * pairs.scale);
        }
      }
    };
    lists_.resize(queries.cols);
    each_entry([&](int64_t, int32_t column, double) { ++lists_[column].count; });
    int64_t total = 0;
    for (List& list : lists_) {
      const bool dense = list.count * dense_ratio >= padded_;
      list.begin =
          std::exchange(total, total + (dense ? padded_ : round_up(list.count, scatter_step)));
      list.count = dense ? whole : 0;
    }
    values_.resize(total);
    members_.resize(total);
    // Padding goes to spare sums, past the last query.
    for (int64_t i = 0; i < total; ++i) members_[i] = padded_ + i % scatter_step;
    each_entry([&](int64_t query, int32_t column, double value) {
      List& list = lists_[column];
      const int64_t at = list.begin + (list.count == whole ? query : list.count++);
      values_[at] = value;
      members_[at] = query;
    });
    for (int64_t i = 0; i < size_; ++i) norms_[i] = pairs.query_norms[begin + i] * pairs.lowering();
  }

  void scan(Context& context, int64_t begin, int64_t end) {
    for (int64_t i = 0; i < size_; ++i)
      limits_[i] = pairs_.limits[first + i].load(std::memory_order_relaxed);
    for (int64_t position = begin; position < end; ++position) {
      if (position % 16 == 0) context.checkpoint();
      // In a self-join, a row meets those before it.
      const int64_t count = pairs_.join.self ? std::min(size_, position - first) : size_;
      multiply(pairs_.join.base_rows[position], round_up(count, strip_size));
      collect(position, count);
    }
  }

  const int64_t first;

 private:
  static constexpr int64_t whole = -1;
  struct List {
    int64_t begin : 48;
    int64_t count : 16;
  };

  void multiply(int32_t row, int64_t n) {
    const Csr<T>& base = pairs_.join.base;
    const Kernels& loops = kernels();
    double* products = products_.data();
    std::fill(products_.begin(), products_.end(), 0);
    for (int64_t i = base.offsets[row]; i < base.offsets[row + 1]; ++i) {
      const int64_t begin = lists_[base.columns[i]].begin;
      __builtin_prefetch(values_.data() + begin);
      __builtin_prefetch(members_.data() + begin);
    }
    for (int64_t i = base.offsets[row]; i < base.offsets[row + 1]; ++i) {
      const List list = lists_[base.columns[i]];
      const double factor = base.values[i] * pairs_.scale;
      const double* values = values_.data() + list.begin;
      if (list.count == whole) {
        loops.add_scaled(products, values, factor, n);
      } else if (list.count > 0) {
        loops.add_scattered(products, &members_[list.begin], values, factor, list.count);
      }
    }
  }

  void collect(int64_t position, int64_t count) {
    const double lowered = pairs_.base_norms[position] * pairs_.lowering();
    double own = pairs_.limit_as_query(position);
    const int64_t found =
        kernels().close_products(products_.data(), norms_.data(), limits_.data(),
                                 round_up(count, strip_size), lowered, own, found_.data());
    for (int64_t hit = 0; hit < found && found_[hit] < count; ++hit) {
      const int64_t i = found_[hit];
      pairs_.offer(first + i, position, products_[i], limits_[i], own);
    }
    if (pairs_.join.self && position < first + size_) limits_[position - first] = own;
  }

  SparsePairs<T>& pairs_;
  int64_t size_, padded_;
  std::vector<List> lists_;  // by column
  std::vector<double> values_;
  std::vector<uint16_t> members_;
  std::vector<double> products_, norms_, limits_;
  std::vector<int32_t> found_;
};

// For so few queries that a block of them would be mostly padding.
template <typename T>
void search_one_by_one(Context& context, SparsePairs<T>& pairs) {
  const Join<Csr<T>>& join = pairs.join;
  const int workers = context.workers_for(join.base.offsets[join.base.rows]);
  DenseQuery<T> dense(pairs);
  for (int64_t query = 0; query < length(join.query_rows); ++query) {
    dense.load(query);
    parallel_ranges(context, length(join.base_rows), rows_per_task, workers,
                    [&](int64_t begin, int64_t end, int) {
                      double limit = pairs.limits[query].load(std::memory_order_relaxed), none = -1;
                      for (int64_t position = begin; position < end; ++position) {
                        const int64_t* bounds = join.base.offsets + join.base_rows[position];
                        pairs.offer(query, position, dense.product(bounds[0], bounds[1]), limit,
                                    none);
                      }
                    });
  }
}

}  // namespace

template <typename T>
double sparse_distance(const Csr<T>& a, int64_t row_a, const Csr<T>& b, int64_t row_b) {
  return careful_norm([&](auto&& add) {
    int64_t i = a.offsets[row_a], j = b.offsets[row_b];
    const int64_t end_a = a.offsets[row_a + 1], end_b = b.offsets[row_b + 1];
    while (i < end_a && j < end_b) {
      const bool in_a = a.columns[i] <= b.columns[j], in_b = b.columns[j] <= a.columns[i];
      add((in_a ? double{a.values[i]} : 0) - (in_b ? b.values[j] : 0));
      i += in_a;
      j += in_b;
    }
    for (; i < end_a; ++i) add(a.values[i]);
    for (; j < end_b; ++j) add(b.values[j]);
  });
}

template <typename T>
void search_sparse(Context& context, const Join<Csr<T>>& join, Collector<T>& collector) {
  SparsePairs<T> pairs(join, collector);
  const int64_t n = length(join.base_rows), n_queries = length(join.query_rows);
  if (!join.self && n_queries < min_queries_for_block) return search_one_by_one(context, pairs);
  const int64_t size = block_size(n_queries);
  // The tasks of block b are those from starts[b] on.
  std::vector<int64_t> starts{0};
  for (int64_t first = 0; first < n_queries; first += size) {
    starts.push_back(starts.back() + divide_up(join.self ? n - first : n, rows_per_task));
  }
  const int workers = context.workers_for(2 * join.n_pairs() + join.base.offsets[join.base.rows]);
  std::vector<std::optional<QueryBlock<T>>> blocks(workers);
  parallel_for(context, starts.back(), workers, [&](int64_t task, int worker) {
    const int64_t index = std::upper_bound(starts.begin(), starts.end(), task) - starts.begin() - 1;
    const int64_t first = index * size;
    auto& block = blocks[worker];
    if (!block || block->first != first)
      block.emplace(pairs, first, std::min(first + size, n_queries));
    const int64_t begin = (join.self ? first : 0) + (task - starts[index]) * rows_per_task;
    block->scan(context, begin, std::min(begin + rows_per_task, n));
  });
}

template <typename T>
double sparse_search_time(const Join<Csr<T>>& join) {
  // Fitted on text: for a pair, for a product in a list, and for finding a list in a block.
  constexpr double pair_time = 0.4, product_time = 0.6, list_time = 10;
  const int64_t n_queries = length(join.query_rows);
  const auto column_counts = [](const Csr<T>& data, const Rows& rows) {
    std::vector<int32_t> counts(data.cols);
    for (const int32_t row : rows) {
      for (int64_t i = data.offsets[row]; i < data.offsets[row + 1]; ++i) ++counts[data.columns[i]];
    }
    return counts;
  };
  const std::vector<int32_t> in_base = column_counts(join.base, join.base_rows);
  const std::vector<int32_t> in_queries =
      join.self ? in_base : column_counts(join.queries, join.query_rows);
  const double finding = list_time * divide_up(n_queries, block_size(n_queries));
  double time = 0;
  for (int64_t c = 0; c < join.base.cols; ++c) {
    time += in_base[c] *
            (finding + product_time * std::min<int64_t>(in_queries[c], n_queries / dense_ratio));
  }
  return pair_time * join.n_pairs() + (join.self ? time / 2 : time);
}

#define BITFOLD_INSTANTIATE(T)                                                     \
  template double sparse_distance(const Csr<T>&, int64_t, const Csr<T>&, int64_t); \
  template double sparse_search_time(const Join<Csr<T>>&);                         \
  template void search_sparse(Context&, const Join<Csr<T>>&, Collector<T>&);
BITFOLD_INSTANTIATE(float)
BITFOLD_INSTANTIATE(double)

}  // namespace bitfold::neighbors
