#include "hamming/weighted.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace bitfold::hamming {

Weights::Weights(const float* query, int64_t n_bits)
    : n_bytes_(divide_up(n_bits, 8)),
      span_(span_of(n_bytes_)),
      nibble_sums_(32 * n_bytes_),
      bytes_(8 * round_up(span_, widest_vector)) {
  double largest = 0;
  for (int64_t bit = 0; bit < n_bits; ++bit) {
    if (!std::isfinite(query[bit])) throw std::invalid_argument("a query holds NaN or infinity");
    largest = std::max<double>(largest, std::abs(query[bit]));
  }
  if (largest > 0) step_ = largest / 127;
  const int64_t stride = round_up(span_, widest_vector);
  std::fill_n(bytes_.data(), 8 * stride, 0);
  for (int64_t bit = 0; bit < n_bits; ++bit) {
    const double value = query[bit], rounded = std::nearbyint(value / step_);
    for (int64_t at = bit / 8; at < stride; at += span_)
      bytes_.data()[(7 - bit % 8) * stride + at] = rounded;
    // A set bit takes `value` off the distance, which is at most this more than the product says.
    least_of_no_product_ += std::max(value, 0.0) - std::max(value - rounded * step_, 0.0);
    double* sums = &nibble_sums_[bit / 4 * 16];
    for (int nibble = 0; nibble < 16; ++nibble) {
      sums[nibble] += (nibble >> (3 - bit % 4) & 1) != (value > 0) ? std::abs(value) : 0;
    }
  }
}

float Weights::distance(const uint8_t* code) const {
  double high = 0, low = 0;
  for (int64_t i = 0; i < n_bytes_; ++i) {
    high += nibble_sums_[32 * i + (code[i] >> 4)];
    low += nibble_sums_[32 * i + 16 + (code[i] & 15)];
  }
  return high + low;
}

int32_t Weights::least_product(float distance) const {
  const double product = (least_of_no_product_ - distance * (1 + 1e-6)) / step_ - 1;
  return std::clamp(product, -1e9, 1e9);
}

}  // namespace bitfold::hamming
