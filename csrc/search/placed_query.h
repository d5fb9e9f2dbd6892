// A query in the frame of some cells: its distance from each centre, and its estimates.
#pragma once

#include <vector>

#include "core/aligned.h"
#include "search/cells.h"

namespace bitfold::search {

// Rounds the `values` of a query in the frame, which have this `length`, for a local cell.
RoundedQuery round_about(const Centres& centres, uint32_t cell, const float* values, float length,
                         int64_t record_bytes, int8_t* bytes);

class PlacedQuery {
 public:
  // Returns false if the query is too far away for float arithmetic.
  bool place(const Frame& frame, const Centres& centres, const Query& query);
  // Places a stored row as it is encoded, and returns its lift.
  float place_row(const Frame& frame, const Centres& centres, const Query& row);

  const float* values() const { return floats_.data(); }
  float length() const { return length_; }
  const RoundedQuery& shared() const { return shared_; }
  float distance_from(uint32_t cell) const { return distances_[cell]; }

  // The cells, nearest first: the present one, and a step on to the next.
  bool has_cell() const { return next_ < n_listed_; }
  uint32_t cell() const { return listed_[next_]; }
  void skip_cell();
  // Passes over the nearest cells that have no live row, as if they had never been.
  void skip_empty_cells(const Cells& cells, const uint64_t* live);

  // Valid until the next placing.
  Estimator estimator(const uint8_t* records);

 private:
  void reserve(const Frame& frame, const Centres& centres);
  bool measure_centres();
  void list_more_cells();
  RoundedQuery rounded_about(uint32_t cell);

  const Centres* centres_ = nullptr;
  int64_t record_bytes_ = 0, capacity_ = 0;
  AlignedArray<float> floats_{0};  // the values, as many spare, and the bytes of `shared_`
  float length_ = 0;
  RoundedQuery shared_{};

  std::vector<float> distances_, unlisted_;
  std::vector<uint32_t> listed_;
  int64_t next_ = 0, n_listed_ = 0;

  // Roundings about the centres of local cells, made when they are first needed.
  std::vector<int32_t> rounding_of_;
  std::vector<RoundedQuery> roundings_;
  std::vector<int8_t> rounded_bytes_;
};

}  // namespace bitfold::search
