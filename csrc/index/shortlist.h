// The k nearest of codes that come in any order.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "hamming/sink.h"

namespace bitfold {

using hamming::block_rows, hamming::for_each_bit;

// Of equal distances, the first to come wins. It never forgets a hit, so its owner keeps the hits
// few: by visiting near codes first, or by tightening the bound.
class Shortlist {
 public:
  explicit Shortlist(int64_t n_bytes) : counts_(8 * n_bytes + 1) {}

  void reset(int64_t k) {
    std::fill(counts_.begin(), counts_.end(), 0);
    k_ = k;
    size_ = n_below_ = 0;
    bound_ = counts_.size();
  }

  int32_t bound() const { return bound_; }
  int64_t size() const { return size_; }

  // Takes the `hits` of a Sink, which lie below the bound. Lane i is row row_of(i).
  template <typename RowOf>
  void add(uint64_t hits, const int32_t* distances, RowOf&& row_of) {
    if (hits_.size() < static_cast<size_t>(size_ + block_rows))
      hits_.resize(2 * size_ + 8 * block_rows);
    Hit *const first = hits_.data() + size_, *next = first;
    uint32_t* counts = counts_.data();
    for_each_bit(hits, [&](int i) {
      *next++ = {row_of(i), distances[i]};
      ++counts[distances[i]];
    });
    size_ += next - first;
    n_below_ += next - first;
    tighten(k_);
  }

  // Lowers the bound until fewer than `rank` hits are below it.
  void tighten(int64_t rank) {
    while (n_below_ >= rank) n_below_ -= counts_[--bound_];
  }

  // Whether no code that the bound kept out could be among the k.
  bool is_full() const {
    return static_cast<size_t>(bound_) < counts_.size() && n_below_ + counts_[bound_] >= k_;
  }

  // Writes the k of a full list, nearest first.
  void write(int32_t* distances, int64_t* rows) {
    uint32_t start = 0;
    for (int32_t d = 0; d <= bound_; ++d) start += std::exchange(counts_[d], start);
    for (int64_t i = 0; i < size_; ++i) {
      const Hit hit = hits_[i];
      if (hit.distance > bound_) continue;
      const int64_t rank = counts_[hit.distance]++;
      if (rank < k_) {
        distances[rank] = hit.distance;
        rows[rank] = hit.row;
      }
    }
  }

 private:
  struct Hit {
    int64_t row;
    int32_t distance;
  };

  std::vector<uint32_t> counts_;  // of the hits at each distance
  std::vector<Hit> hits_;
  int64_t k_ = 0, size_ = 0, n_below_ = 0;
  int32_t bound_ = 0;
};

}  // namespace bitfold
