// The nodes that a search has reached and not yet expanded, roughly nearest first.
#pragma once

#include <array>
#include <vector>

#include "paths/heap.h"

namespace bitfold::paths {

template <typename T>
struct Reached {
  T distance;
  int32_t node;
};

// A ring of buckets of equal width holds the near nodes, in no order within a bucket. Those beyond
// the ring wait in a heap.
template <typename T>
class Frontier {
 public:
  // With a width of 0 there are no buckets, and the order is exact.
  explicit Frontier(double width) : per_length_(width > 0 ? 1 / width : 0) {}

  bool empty() const { return !filled_ && far_.empty(); }

  void push(T distance, int32_t node) {
    const double place = place_of(distance);
    if (!(place < end_)) return far_.push(distance, node);
    const int bucket = static_cast<int64_t>(place) % n_buckets;
    buckets_[bucket].emplace_back() = {distance, node};
    filled_ |= uint64_t{1} << bucket;
  }

  // Replaces `batch` by the nearest bucket. Returns false if no node is left.
  bool pop(std::vector<Reached<T>>& batch) {
    batch.clear();
    if (!filled_) {
      if (far_.empty()) return false;
      const auto [distance, node] = far_.pop();
      batch.emplace_back() = {distance, static_cast<int32_t>(node)};
      origin_ = distance;
      if (per_length_ > 0) move_to(0);
      return true;
    }
    const int turn = first_ % n_buckets;
    move_to(first_ + __builtin_ctzll(filled_ >> turn | filled_ << (-turn & 63)));
    batch.swap(buckets_[first_ % n_buckets]);
    filled_ &= ~(uint64_t{1} << first_ % n_buckets);
    return true;
  }

  // From now on, nodes join the heap alone.
  void keep_exact_order() { per_length_ = end_ = 0; }

 private:
  static constexpr uint64_t n_buckets = 64;

  double place_of(T distance) const { return (distance - origin_) * per_length_; }

  void move_to(uint64_t first) {
    first_ = first;
    if (per_length_ > 0) end_ = first + n_buckets;
    while (!far_.empty() && place_of(far_.next_distance()) < end_) {
      const auto [distance, node] = far_.pop();
      push(distance, node);
    }
  }

  double per_length_, origin_ = 0, end_ = 0;  // Places count bucket widths from the origin.
  uint64_t first_ = 0, filled_ = 0;           // the nearest bucket's place; a bit for each in use
  std::array<std::vector<Reached<T>>, n_buckets> buckets_;
  Heap<T> far_;
};

}  // namespace bitfold::paths
