// Arrays of codes as the Hamming scans take them.
#pragma once

#include <algorithm>
#include <optional>

#include "hamming/search.h"
#include "python/bridge.h"

namespace bitfold::python {

using hamming::Base, hamming::Codes, hamming::RadiusHits;

// Any strides, so that a slice of a large array is searched where it lies.
using CodeArray = py::array_t<uint8_t, 0>;
using Rows = std::optional<Array<int64_t>>;
using Mask = std::optional<Array<uint64_t>>;

// Replaces the array by a copy unless each code is contiguous and the rows ascend.
inline Codes view_codes(CodeArray& array) {
  const int64_t width = array.shape(1);
  if (array.strides(1) == 1 && array.strides(0) >= width) {
    return {array.data(), array.shape(0), width, array.strides(0)};
  }
  array = Array<uint8_t>(array);
  return {array.data(), array.shape(0), width, width};
}

// With both rows and a mask, the rows that the mask allows are put in `kept`.
inline Base make_base(CodeArray& codes, const Rows& rows, const Mask& mask,
                      std::vector<int64_t>& kept) {
  const Codes all = view_codes(codes);
  const uint64_t* bits = mask ? mask->data() : nullptr;
  if (mask && mask->size() < divide_up(all.rows, 64)) throw py::value_error("mask is too short");
  if (!rows) return {all, nullptr, 0, bits};
  if (!mask) return {all, rows->data(), rows->size()};
  std::copy_if(rows->data(), rows->data() + rows->size(), std::back_inserter(kept),
               [&](int64_t row) { return bits[row / 64] >> row % 64 & 1; });
  return {all, kept.empty() ? rows->data() : kept.data(), static_cast<int64_t>(kept.size())};
}

}  // namespace bitfold::python
