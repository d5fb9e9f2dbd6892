// A priority queue of (distance, tag), nearest first and then by tag.
#pragma once

#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/views.h"

namespace bitfold::paths {

// Floats that are not negative sort like their bits. So an entry is one integer, and a sift
// compares without branches, whose outcomes no CPU could predict. A node has four children.
template <typename T, typename Tag = uint32_t>
class Heap {
 public:
  bool empty() const { return size_ == 0; }

  // The distance that `pop` would give.
  T next_distance() const {
    const Bits bits = keys_[0] >> half;
    T distance;
    std::memcpy(&distance, &bits, sizeof bits);
    return distance;
  }

  void push(T distance, Tag tag) {
    if (size_ + 8 > keys_.size()) keys_.resize(2 * keys_.size(), vacant);
    Bits bits;
    std::memcpy(&bits, &distance, sizeof bits);
    rise(size_++, Key{bits} << half | tag);
  }

  std::pair<T, Tag> pop() {
    Key* keys = keys_.data();
    const std::pair top(next_distance(), static_cast<Tag>(keys[0]));
    const size_t size = --size_;
    const Key last = std::exchange(keys[size], vacant);
    // The last entry mostly belongs near the bottom, so the hole sinks all the way first.
    size_t hole = 0;
    for (size_t child = 1; child < size; child = 4 * hole + 1) {
      const size_t left = child + (keys[child + 1] < keys[child]);
      const size_t right = child + 2 + (keys[child + 3] < keys[child + 2]);
      const size_t least = left + ((right - left) & -size_t{keys[right] < keys[left]});
      keys[hole] = keys[least];
      hole = least;
    }
    if (size) rise(hole, last);
    return top;
  }

 private:
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  using Key = std::conditional_t<sizeof(T) + sizeof(Tag) == 8, uint64_t, __uint128_t>;
  static constexpr int half = 4 * sizeof(Key);
  static constexpr Key vacant = ~Key{0};

  void rise(size_t hole, Key key) {
    Key* keys = keys_.data();
    for (; hole && key < keys[(hole - 1) / 4]; hole = (hole - 1) / 4)
      keys[hole] = keys[(hole - 1) / 4];
    keys[hole] = key;
  }

  std::vector<Key> keys_ = std::vector<Key>(64, vacant);
  size_t size_ = 0;
};

}  // namespace bitfold::paths
