// The ways to search. Each offers a collector every pair that it cannot rule out.
#pragma once

#include "core/parallel.h"
#include "neighbors/collector.h"
#include "neighbors/rows.h"

namespace bitfold::neighbors {

// The listed rows of `queries` against the listed rows of `base`. With `self` they are one matrix,
// each query is among the base rows, and the collector ignores a row offered to itself.
template <typename Data>
struct Join {
  Data base;
  const Rows& base_rows;
  Data queries;
  const Rows& query_rows;
  bool self;

  // Whether both lists are the same, so that a pair is measured once for its two rows.
  bool mirrored() const { return self && base_rows.size() == query_rows.size(); }
  double n_pairs() const {
    return (mirrored() ? 0.5 : 1.0) * length(base_rows) * length(query_rows);
  }
};

template <typename T>
using DenseJoin = Join<Matrix<const T>>;

constexpr int64_t max_tree_features = 4;

// For few features: a k-d tree.
template <typename T>
void search_tree(Context& context, const DenseJoin<T>& join, Collector<T>& collector);

// For few queries: sketches the base a block at a time, and keeps none of it.
template <typename T>
void search_stream(Context& context, const DenseJoin<T>& join, Collector<T>& collector);

// For many queries: scans blocks of similar sketches, the nearest blocks first.
template <typename T>
void search_blocks(Context& context, const DenseJoin<T>& join, Collector<T>& collector);

// Approximate: scans the k-means cells near each query, and may offer a pair twice. Returns false,
// leaving the search unfinished, if an exact one would be as fast.
template <typename T>
bool search_cells(Context& context, const DenseJoin<T>& join, Approximation how,
                  Nearest<T>& nearest);

// Runs `search` on each crowd of rows that are too close together for the sketches of the whole.
// Returns the queries that are still to be searched, and have had no offer.
template <typename T>
Rows search_crowds(Context& context, const DenseJoin<T>& join, Collector<T>& collector,
                   const std::function<void(const DenseJoin<T>&)>& search);

// For sparse rows: an inverted index. A join with `self` must be mirrored.
template <typename T>
void search_sparse(Context& context, const Join<Csr<T>>& join, Collector<T>& collector);

// Rough nanoseconds for `search_sparse`, on one thread.
template <typename T>
double sparse_search_time(const Join<Csr<T>>& join);

// Approximate, for sparse rows: reads the weightiest part of an inverted index, and may offer a
// pair twice. Returns false, having offered nothing, if the exact search would be as fast.
template <typename T>
bool search_impact_lists(Context& context, const Join<Csr<T>>& join, uint64_t seed,
                         Nearest<T>& nearest);

// The distance of two sparse rows, by merging their columns.
template <typename T>
double sparse_distance(const Csr<T>& a, int64_t i, const Csr<T>& b, int64_t j);

}  // namespace bitfold::neighbors
