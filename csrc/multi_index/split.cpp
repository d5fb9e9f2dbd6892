#include "multi_index/split.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "hamming/scan.h"

namespace bitfold::multi_index {

using hamming::DistanceFunction, hamming::distance_function;
namespace {

constexpr int64_t min_table_rows = 1024;

// A table takes 13 bytes a row, so all of them take at most some 9 times a long code's own bytes.
int most_tables(int n_bits) { return std::clamp(n_bits / 12, 4, Split::max_tables); }

// What the entries cost a query like these codes, for each row.
double cost_of_entries(const Split& split, Codes codes, int max_distance) {
  const int64_t n_sampled = std::min<int64_t>(256, std::sqrt(codes.rows));
  // A prime step, so that the sample does not fall in with a period in the rows.
  const auto sampled = [&](int64_t i) { return codes.row(i * 2654435761 % codes.rows); };
  const DistanceFunction distance = distance_function(codes.cols);
  std::vector<uint32_t> keys(n_sampled);
  std::vector<uint64_t> words(n_sampled);
  for (int64_t i = 0; i < n_sampled; ++i) words[i] = folded_word(sampled(i), codes.cols);
  double total = 0;
  for (int table = 0; table < split.n_tables; ++table) {
    const Substring part = substring(split, table);
    const int radius = split.radius(table, max_distance);
    for (int64_t i = 0; i < n_sampled; ++i) {
      keys[i] = part.key(sampled(i));
      for (int64_t j = 0; j < i; ++j) {
        if (__builtin_popcount(keys[i] ^ keys[j]) > radius) continue;
        total += cost::per_entry;
        if (__builtin_popcountll(words[i] ^ words[j]) > max_distance) continue;
        total += cost::of_check(codes.cols);
        if (distance(sampled(i), sampled(j), codes.cols) <= max_distance)
          total += cost::of_hit(codes.cols, table);
      }
    }
  }
  return 2 * total / (n_sampled * (n_sampled - 1));
}

}  // namespace

double ball_size(int key_bits, int radius) {
  double total = 0, shell = 1;
  for (int flips = 0; flips <= std::min(radius, key_bits); ++flips) {
    total += shell;
    shell = shell * (key_bits - flips) / (flips + 1);
  }
  return total;
}

double cost::of_scan(int64_t n_rows, int n_bits, int64_t n_queries) {
  const Simd level = simd_level();
  const double per_byte = level == Simd::avx512 ? 0.006 : level == Simd::scalar ? 0.06 : 0.012;
  return n_rows * divide_up(n_bits, 8) * (per_byte + 0.025 / std::max<int64_t>(n_queries, 1));
}

double cost::of_build(const Split& split, int64_t n_rows) {
  return (per_row_built + 0.1 * split.n_bytes()) * split.n_tables * n_rows;
}

double cost::of_lookup(const Split& split, int64_t n_rows, int max_distance) {
  double total = per_query;
  for (int table = 0; table < split.n_tables; ++table) {
    const int key_bits = split.key_bits(table);
    const double bucket = static_cast<double>(n_rows) / (int64_t{1} << key_bits);
    const double probes = ball_size(key_bits, split.radius(table, max_distance));
    total += probes * (per_probe + per_entry * bucket);
  }
  return total;
}

Split best_split(int64_t n_rows, int n_bits, int max_distance) {
  Split best{n_bits, 0, 0};
  if (n_rows < min_table_rows || n_rows > std::numeric_limits<uint32_t>::max()) return best;
  // Four to eight rows a bucket fill a cache line.
  const int max_key_bits = std::ilogb(n_rows) - 2;
  double least = cost::of_scan(n_rows, n_bits, n_rows);
  const int limit = std::min({max_distance + 1, n_bits, most_tables(n_bits)});
  for (int n_tables = 1; n_tables <= limit; ++n_tables) {
    const Split split{n_bits, n_tables, max_key_bits};
    const double each =
        cost::of_lookup(split, n_rows, max_distance) + cost::of_build(split, n_rows) / n_rows;
    if (each < least) {
      least = each;
      best = split;
    }
  }
  return best;
}

Split choose_split(Codes codes, int n_bits, int max_distance) {
  Split split = best_split(codes.rows, n_bits, max_distance);
  if (split.n_tables == 0) return split;
  const double each = cost::of_lookup(split, codes.rows, max_distance) +
                      codes.rows * cost_of_entries(split, codes, max_distance);
  if (each > cost::of_scan(codes.rows, n_bits, codes.rows)) split.n_tables = 0;
  return split;
}

}  // namespace bitfold::multi_index
