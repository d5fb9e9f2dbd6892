// The rows of some cells whose estimates leave them a chance of being among a query's hits.
#pragma once

#include <vector>

#include "search/cells.h"
#include "search/hits.h"

namespace bitfold::search {

// Which rows are measured in the end does not depend on the order of the offers.
class Contenders {
 public:
  // For the k nearest, of those with keys up to `limit`. A row has no chance if its estimate is
  // `z` deviations too far.
  void reset(int64_t k, float limit, float z);

  // Takes the rows that are in `allowed`, or all if that is null.
  void offer(const Estimates& rows, const uint64_t* allowed);

  // About the key of the k-th nearest so far, and that or the limit.
  float kth() const { return kth_; }
  float bound() const { return std::min(kth_, limit_); }

  int64_t size() const { return ranked_.size(); }
  // Drops those that have lost their chance since they were offered.
  void thin();
  // Keeps the k likeliest, in no order.
  void keep_best();
  uint32_t position(int64_t i) const { return ranked_[i].position(); }

  // Measures them, likeliest first, while they have a chance.
  void measure(const Cells& cells, const Query& query, const Rows& rows, int64_t first_row,
               int64_t n_rows, Hits& hits);

 private:
  // A bound below an estimate, and a position, in that order.
  struct Ranked {
    uint64_t bits;

    Ranked(float key, uint32_t position) : bits(uint64_t(ordered_bits(key)) << 32 | position) {}
    int32_t key_bits() const { return bits >> 32; }
    uint32_t position() const { return bits; }
    bool operator<(Ranked other) const { return bits < other.bits; }
  };

  int64_t k_ = 0;
  float limit_ = 0, kth_ = 0, z_ = 0;
  std::vector<float> upper_bounds_;  // the least k, ascending
  std::vector<Ranked> ranked_;
};

}  // namespace bitfold::search
