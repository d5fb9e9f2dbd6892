// Equal codes are merged first, so that a million copies of one cost no more than a million others.
#include "multi_index/pairs.h"

#include <cstring>
#include <limits>
#include <stdexcept>

#include "core/groups.h"
#include "core/hash.h"
#include "core/hit_budget.h"
#include "multi_index/join.h"
#include "multi_index/radix_sort.h"
#include "multi_index/split.h"

namespace bitfold::multi_index {
namespace {

constexpr uint32_t none = std::numeric_limits<uint32_t>::max();

uint64_t hash_code(const uint8_t* code, int n_bytes) {
  uint64_t hash = hash_seed;
  for (int i = 0; i < n_bytes; i += 8) hash = mix(hash ^ leading_word(code + i, n_bytes - i));
  return hash;
}

// The different codes, numbered in order of their first rows.
class Distinct {
 public:
  Distinct(Context& context, Codes codes) : width_(codes.cols) {
    if (codes.rows >= none) throw std::length_error("pairs and groups take under 2**32 - 1 codes");
    number_of.resize(codes.rows);
    bytes_.resize(codes.rows * width_);
    std::vector<uint32_t> slots(slots_for(codes.rows), none);
    const size_t mask = slots.size() - 1;
    constexpr int64_t step = 64;
    for (int64_t first = 0; first < codes.rows; first += step) {
      if (first % (step << 10) == 0) context.checkpoint();
      const int64_t count = lesser(step, codes.rows - first);
      size_t homes[step];
      for (int64_t i = 0; i < count; ++i) {
        homes[i] = hash_code(codes.row(first + i), width_) & mask;
        __builtin_prefetch(&slots[homes[i]]);
      }
      for (int64_t i = 0; i < count; ++i) {
        if (slots[homes[i]] != none) __builtin_prefetch(code(slots[homes[i]]));
      }
      for (int64_t i = 0; i < count; ++i) {
        const uint8_t* row = codes.row(first + i);
        size_t slot = homes[i];
        while (slots[slot] != none && std::memcmp(code(slots[slot]), row, width_)) {
          slot = (slot + 1) & mask;
        }
        if (slots[slot] == none) std::memcpy(code(slots[slot] = count_++), row, width_);
        number_of[first + i] = slots[slot];
      }
    }
  }

  std::vector<uint32_t> number_of;  // for each row

  Codes codes() const { return {bytes_.data(), count_, width_, width_}; }

 private:
  uint8_t* code(int64_t number) { return bytes_.data() + number * width_; }

  int64_t width_, count_ = 0;
  std::vector<uint8_t> bytes_;
};

// Pairs of distinct codes, and of each repeated code with itself, and the rows that they stand for.
std::vector<Pair> expand(Context& context, std::vector<Pair> pairs, const Groups<int64_t>& copies,
                         int64_t total) {
  std::vector<Pair> all;
  all.reserve(total);
  const int64_t *offsets = copies.offsets.data(), *rows = copies.members.data();
  for (const auto [a, b, distance] : pairs) {
    for (int64_t i = offsets[a]; i < offsets[a + 1]; ++i) {
      for (int64_t j = a == b ? i + 1 : offsets[b]; j < offsets[b + 1]; ++j) {
        const uint32_t one = rows[i], other = rows[j];
        all.push_back({lesser(one, other), greater(one, other), distance});
        if (all.size() % (1 << 20) == 0) context.checkpoint();
      }
    }
  }
  return all;
}

void sort_pairs(Context& context, std::vector<Pair>& pairs) {
  std::vector<Pair> spare;
  radix_sort(context, pairs, spare,
             [](Pair pair) { return uint64_t{pair.left} << 32 | pair.right; });
  radix_sort(context, pairs, spare, [](Pair pair) { return uint64_t(pair.distance); });
}

}  // namespace

NearPairs near_pairs(Context& context, Codes codes, int n_bits, int max_distance,
                     int64_t max_pairs) {
  const Distinct distinct(context, codes);
  const auto copies = group_by<int64_t>(distinct.codes().rows, [&](auto&& add) {
    for (int64_t row = 0; row < codes.rows; ++row) add(distinct.number_of[row], row);
  });
  const auto n_copies = [&](uint32_t code) -> uint64_t {
    return copies.offsets[code + 1] - copies.offsets[code];
  };
  std::vector<Pair> pairs;
  uint64_t total = 0;
  const auto keep = [&](Pair pair) {
    const uint64_t a = n_copies(pair.left), b = n_copies(pair.right);
    total += pair.left == pair.right ? a * (a - 1) / 2 : a * b;
    if (total > uint64_t(max_pairs)) throw TooManyHits("there are too many pairs");
    pairs.push_back(pair);
  };
  for (uint32_t code = 0; code < distinct.codes().rows; ++code) {
    if (n_copies(code) > 1) keep({code, code, 0});
  }
  if (max_distance > 0) {
    join(context, distinct.codes(), n_bits, max_distance, [&](const std::vector<Pair>& found) {
      for (const Pair pair : found) keep(pair);
    });
  }
  pairs = expand(context, std::move(pairs), copies, total);
  sort_pairs(context, pairs);

  NearPairs result;
  result.left.reserve(total), result.right.reserve(total), result.distances.reserve(total);
  for (const Pair pair : pairs) {
    result.left.push_back(pair.left);
    result.right.push_back(pair.right);
    result.distances.push_back(pair.distance);
  }
  return result;
}

}  // namespace bitfold::multi_index
