// The order of points in a k-d tree that needs no pointers.
//
// A leaf is `leaf_size` consecutive points. The node at height h and index i holds the leaves from
// i << h up to (i + 1) << h, so the smaller i ^ j is, the closer leaves i and j are in the tree.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "core/parallel.h"
#include "neighbors/ordering.h"
#include "neighbors/rows.h"

namespace bitfold::neighbors {

// Points before the split have no more than `value` on this axis, and those after it no less.
template <typename T>
struct Split {
  int32_t axis;
  T value;
};

template <typename T>
struct KdOrder {
  Rows points;
  std::vector<Split<T>> splits;  // by the first leaf after the split
  int height = 0;
};

// An integer that orders points by their value, with the point in its low bits.
template <typename T>
auto sort_key(T value, int32_t point) {
  using Bits = std::conditional_t<sizeof(T) == 8, int64_t, int32_t>;
  using Key = std::conditional_t<sizeof(T) == 8, __int128_t, int64_t>;
  Bits bits;
  if constexpr (std::is_integral_v<T>) {
    bits = value;
  } else {
    std::memcpy(&bits, &value, sizeof bits);
    bits ^= bits >> (8 * sizeof bits - 1) & std::numeric_limits<Bits>::max();
  }
  return bits * (Key{1} << 32) + point;
}

// The axis along which a sample of the points lies farthest from its mean.
template <typename T>
int32_t widest_axis(const Matrix<const T>& data, const int32_t* points, int64_t n) {
  constexpr int64_t n_samples = 32;
  const int64_t count = std::min(n, n_samples);
  std::vector<double> mean(data.cols), spread(data.cols);
  for (int64_t i = 0; i < count; ++i) {
    const T* row = data.row(points[i * n / count]);
    for (int64_t j = 0; j < data.cols; ++j) mean[j] += row[j] * (1.0 / count);
  }
  for (int64_t i = 0; i < count; ++i) {
    const T* row = data.row(points[i * n / count]);
    for (int64_t j = 0; j < data.cols; ++j) spread[j] += std::abs(row[j] - mean[j]);
  }
  return std::max_element(spread.begin(), spread.end()) - spread.begin();
}

// The values must be finite.
template <typename T>
KdOrder<T> kd_order(Context& context, const Matrix<const T>& data, Rows points, int64_t leaf_size) {
  const int64_t n = length(points);
  KdOrder<T> order{std::move(points), std::vector<Split<T>>(divide_up(n, leaf_size))};
  while (leaf_size << order.height < n) ++order.height;
  std::vector<decltype(sort_key(T{}, 0))> keys(n);

  const auto split = [&](int64_t begin, int64_t middle, int64_t end) {
    Rows& rows = order.points;
    const int32_t axis = widest_axis(data, &rows[begin], end - begin);
    for (int64_t i = begin; i < end; ++i) keys[i] = sort_key(data.row(rows[i])[axis], rows[i]);
    select_nth(&keys[begin], &keys[middle], keys.data() + end);
    for (int64_t i = begin; i < end; ++i) rows[i] = static_cast<int32_t>(keys[i]);
    order.splits[middle / leaf_size] = {axis, data.row(rows[middle])[axis]};
  };
  const int workers = context.workers_for(10.0 * n);
  for (int height = order.height; height > 0; --height) {
    const int64_t span = leaf_size << height;
    parallel_ranges(context, n, std::max(span, leaf_size << 6), workers,
                    [&](int64_t begin, int64_t end, int) {
                      for (int64_t at = begin; at + span / 2 < end; at += span) {
                        split(at, at + span / 2, std::min(at + span, end));
                      }
                    });
  }
  return order;
}

// The leaf in which a point would lie.
template <typename T>
int64_t leaf_of(const KdOrder<T>& order, const T* point) {
  int64_t leaf = 0;
  for (int height = order.height; height-- > 0;) {
    const int64_t after = leaf + (int64_t{1} << height);
    if (after >= length(order.splits)) continue;
    const Split<T>& split = order.splits[after];
    leaf = point[split.axis] < split.value ? leaf : after;
  }
  return leaf;
}

// The listed rows of `data`, grouped by the leaf in which each would lie.
template <typename T>
Groups group_by_leaf(Context& context, const KdOrder<T>& order, const Matrix<const T>& data,
                     const Rows& rows) {
  Rows leaves(rows.size());
  parallel_ranges(context, length(rows), 4096, context.workers_for(50.0 * length(rows)),
                  [&](int64_t begin, int64_t end, int) {
                    for (int64_t i = begin; i < end; ++i)
                      leaves[i] = leaf_of(order, data.row(rows[i]));
                  });
  return group_by<int32_t>(length(order.splits), [&](auto&& add) {
    for (int64_t i = 0; i < length(rows); ++i) add(leaves[i], rows[i]);
  });
}

}  // namespace bitfold::neighbors
