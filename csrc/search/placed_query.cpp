#include "search/placed_query.h"

#include <algorithm>
#include <cmath>

#include "core/bits.h"

namespace bitfold::search {
namespace {

float distance_in_floats(const Centres& centres, uint32_t cell, const float* values, int64_t n) {
  const float square = code_kernels().squared_distance(values, centres.values + cell * n, n);
  return square < 1e36f ? std::sqrt(square) : 1e18f;
}

}  // namespace

RoundedQuery round_about(const Centres& centres, uint32_t cell, const float* values, float length,
                         int64_t record_bytes, int8_t* bytes) {
  const int64_t n = dimensions_of(record_bytes);
  RoundedQuery rounded =
      code_kernels().round_query(values, centres.values + cell * n, record_bytes, bytes);
  rounded.local_distance = distance_in_floats(centres, cell, values, n);
  // Placing the query in floats has moved it by this much of a code's error.
  rounded.least_distance = 1e-5f * length;
  return rounded;
}

void PlacedQuery::reserve(const Frame& frame, const Centres& centres) {
  centres_ = &centres;
  record_bytes_ = frame.record_bytes;
  const int64_t needed = 2 * frame.n_dimensions() + record_bytes_;
  if (needed > capacity_) {
    floats_ = AlignedArray<float>(needed);
    capacity_ = needed;
  }
  distances_.resize(centres.rounded.count);
  listed_.resize(centres.rounded.count);
}

bool PlacedQuery::place(const Frame& frame, const Centres& centres, const Query& query) {
  reserve(frame, centres);
  frame.place_query(query, floats_.data(), floats_.data() + frame.n_dimensions());
  return measure_centres();
}

float PlacedQuery::place_row(const Frame& frame, const Centres& centres, const Query& row) {
  reserve(frame, centres);
  const float lift = frame.place_row(row, floats_.data(), floats_.data() + frame.n_dimensions());
  if (!measure_centres()) refuse_damage();
  return lift;
}

bool PlacedQuery::measure_centres() {
  const CodeKernels& kernels = code_kernels();
  const Centres& centres = *centres_;
  const int64_t n = dimensions_of(record_bytes_);
  float *values = floats_.data(), *zeros = values + n;
  std::fill_n(zeros, n, 0);
  const float square = kernels.squared_distance(values, zeros, n);
  if (!(square < 1e30f)) return false;
  length_ = std::sqrt(square);
  shared_ = kernels.round_query(values, nullptr, record_bytes_,
                                reinterpret_cast<int8_t*>(values + 2 * n));
  shared_.least_distance = length_ / most_shared_ratio;
  kernels.centre_distances(shared_, square, centres.rounded, record_bytes_, distances_.data());
  for (int64_t i = 0; i < centres.n_local; ++i) {
    const uint32_t cell = centres.local[i];
    if (cell >= centres.count) refuse_damage();
    // Any nearer, and bytes are too coarse to choose cells by.
    if (distances_[cell] > shared_.least_distance) continue;
    distances_[cell] = distance_in_floats(centres, cell, values, n);
  }
  std::fill(distances_.begin() + centres.count, distances_.end(), taken);
  unlisted_ = distances_;
  roundings_.clear();
  list_more_cells();
  return true;
}

void PlacedQuery::list_more_cells() {
  next_ = 0;
  n_listed_ = code_kernels().take_least(unlisted_.data(), unlisted_.size(), listed_.data());
  std::sort(listed_.begin(), listed_.begin() + n_listed_, [&](uint32_t a, uint32_t b) {
    return distances_[a] < distances_[b] || (distances_[a] == distances_[b] && a < b);
  });
}

void PlacedQuery::skip_cell() {
  if (++next_ == n_listed_) list_more_cells();
}

void PlacedQuery::skip_empty_cells(const Cells& cells, const uint64_t* live) {
  for (; has_cell(); skip_cell()) {
    const auto [begin, end] = cells.positions_in(cell());
    uint64_t any = 0;
    for_each_word(begin, end,
                  [&](int64_t word, uint64_t bits) { any |= live ? bits & live[word] : bits; });
    if (any) return;
  }
  refuse_damage();
}

RoundedQuery PlacedQuery::rounded_about(uint32_t cell) {
  const int64_t size = fields_per_byte * record_bytes_;
  if (roundings_.empty()) rounding_of_.assign(centres_->count, -1);
  int32_t& number = rounding_of_[cell];
  if (number < 0) {
    number = roundings_.size();
    rounded_bytes_.resize(std::max<size_t>(rounded_bytes_.size(), (number + 1) * size));
    roundings_.push_back(round_about(*centres_, cell, values(), length_, record_bytes_,
                                     &rounded_bytes_[number * size]));
  }
  RoundedQuery rounding = roundings_[number];
  rounding.bytes = &rounded_bytes_[number * size];
  return rounding;
}

Estimator PlacedQuery::estimator(const uint8_t* records) {
  const auto local = [](void* self, uint32_t cell) {
    return static_cast<PlacedQuery*>(self)->rounded_about(cell);
  };
  return {records,
          record_bytes_,
          distances_.data(),
          uint32_t(centres_->count),
          shared_,
          centres_->n_local ? +local : nullptr,
          this};
}

}  // namespace bitfold::search
