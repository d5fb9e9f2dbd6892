// The rows that a walk has yet to leave, nearly in the order of their keys.
#pragma once

#include <algorithm>
#include <vector>

#include "search/cells.h"

namespace bitfold::search {

// A heap would spend most of its time on mispredicted branches. This has a list for each hundredth
// of a key, from the limit down to half of it, and a word that tells which lists have rows.
class Frontier {
 public:
  void clear() { entries_.clear(), n_listed_ = 0, occupied_ = 0, first_bucket_ = -1; }
  void add(float key, uint32_t position) { entries_.push_back({key, position, none}); }

  // Takes up to `most` of the least rows with keys up to `limit`, which never rises.
  int take(float limit, int most, uint32_t* positions) {
    if (first_bucket_ < 0) first_bucket_ = std::max(0, (ordered_bits(limit) >> shift) - 63);
    for (; n_listed_ < entries_.size(); ++n_listed_) {
      const int bucket = bucket_of(entries_[n_listed_].key);
      entries_[n_listed_].next = occupied_ >> bucket & 1 ? heads_[bucket] : none;
      heads_[bucket] = n_listed_;
      occupied_ |= uint64_t{1} << bucket;
    }
    occupied_ &= ~uint64_t{0} >> (63 - bucket_of(limit));
    int count = 0;
    while (occupied_ && count < most) {
      const int bucket = __builtin_ctzll(occupied_);
      const Entry entry = entries_[heads_[bucket]];
      heads_[bucket] = entry.next;
      occupied_ &= ~(uint64_t{entry.next == none} << bucket);
      positions[count] = entry.position;
      count += entry.key <= limit;
    }
    return count;
  }

 private:
  static constexpr int shift = 23 - 6;
  static constexpr uint32_t none = ~uint32_t{0};

  struct Entry {
    float key;
    uint32_t position, next;
  };

  int bucket_of(float key) const {
    return std::clamp((ordered_bits(key) >> shift) - first_bucket_, 0, 63);
  }

  std::vector<Entry> entries_;
  size_t n_listed_ = 0;
  uint32_t heads_[64] = {};
  uint64_t occupied_ = 0;
  int first_bucket_ = -1;
};

}  // namespace bitfold::search
