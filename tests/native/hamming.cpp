#include <cmath>
#include <cstring>
#include <numeric>

#include "check.h"

namespace {

using Hits = std::vector<std::pair<int32_t, int64_t>>;

// Ends with its last code, so that a sanitizer sees any read past it.
struct OwnedCodes : bitfold_codes {
  OwnedCodes(int64_t n, int64_t width, int64_t gap, unsigned limit)
      : bytes(random_values<uint8_t>(n ? n * (width + gap) - gap : 0, limit)) {
    static_cast<bitfold_codes&>(*this) = {bytes.data(), n, width, width + gap};
  }
  const uint8_t* row(int64_t i) const { return data + i * stride; }
  std::vector<uint8_t> bytes;
};

Hits measure_all(const uint8_t* query, const OwnedCodes& codes) {
  Hits hits(codes.n_rows);
  for (int64_t row = 0; row < codes.n_rows; ++row) {
    hits[row].second = row;
    for (int64_t i = 0; i < codes.n_bytes; ++i) {
      hits[row].first += __builtin_popcount(query[i] ^ codes.row(row)[i]);
    }
  }
  return hits;
}

template <typename Distance>
bool starts(const std::vector<std::pair<Distance, int64_t>>& hits, const Distance* distances,
            const int64_t* rows, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (hits.at(i) != std::pair(distances[i], rows[i])) return false;
  }
  return true;
}

// Offers the codes as lists of uneven length, last list first.
void check_scan(const bitfold_api& api, const uint8_t* query, const OwnedCodes& codes,
                const Hits& sorted, int64_t k) {
  std::vector<int64_t> ids(codes.n_rows), found(k);
  std::iota(ids.begin(), ids.end(), 0);
  std::vector<int32_t> distances(k);
  bitfold_top top = {distances.data(), found.data(), k, 0};
  for (int64_t end = codes.n_rows, begin; end > 0; end = begin) {
    begin = std::max<int64_t>(0, end - rng() % 150);
    const bitfold_codes list = {codes.row(begin), end - begin, codes.n_bytes, codes.stride};
    EXPECT(api.scan(query, &list, begin ? ids.data() + begin : nullptr, &top) == BITFOLD_OK);
  }
  api.sort_top(&top);
  EXPECT(top.size == std::min(k, codes.n_rows) && starts(sorted, top.distances, top.ids, top.size));
}

void check_searches(const bitfold_api& api, int64_t n_queries, int64_t n, int64_t width,
                    int64_t gap) {
  // Bytes of 0 and 1 give heavy ties.
  const OwnedCodes queries(n_queries, width, gap, 256), codes(n, width, gap, rng() % 3 ? 256 : 2);
  const int64_t k = std::min<int64_t>(n, 1 + rng() % 40), max_distance = 4 * width - 1;
  std::vector<int32_t> distances(n_queries * k), again(n_queries * k);
  std::vector<int64_t> rows(n_queries * k);
  bitfold_hits hits;
  EXPECT(api.topk(&queries, &codes, k, distances.data(), rows.data(), 3) == BITFOLD_OK);
  EXPECT(api.distances_to(&queries, &codes, rows.data(), k, again.data(), 3) == BITFOLD_OK);
  EXPECT(again == distances);
  EXPECT(api.radius(&queries, &codes, max_distance, n * n_queries, &hits, 3) == BITFOLD_OK);
  for (int64_t q = 0; q < n_queries; ++q) {
    Hits expected = measure_all(queries.row(q), codes);
    if (n)
      EXPECT(api.distance_function(width)(queries.row(q), codes.row(0), width) ==
             expected[0].first);
    std::sort(expected.begin(), expected.end());
    EXPECT(starts(expected, distances.data() + q * k, rows.data() + q * k, k));
    const int64_t first = hits.offsets[q], count = hits.offsets[q + 1] - first;
    EXPECT(count == std::count_if(expected.begin(), expected.end(),
                                  [&](auto hit) { return hit.first <= max_distance; }));
    EXPECT(starts(expected, hits.distances + first, hits.rows + first, count));
    if (q == 0) check_scan(api, queries.row(q), codes, expected, k + 1);
  }
  api.free_hits(&hits);
}

void check_weighted(const bitfold_api& api, int64_t n, int64_t width, int64_t gap) {
  const OwnedCodes codes(n, width, gap, rng() % 3 ? 256 : 2);
  const int64_t n_bits = 8 * width - rng() % 8, k = std::min<int64_t>(n, 1 + rng() % 20);
  std::vector<float> queries = random_values<float>(2 * n_bits, 2001);
  for (float& value : queries) value = (value - 1000) / (rng() % 9 ? 64 : 1);
  std::vector<float> distances(2 * k);
  std::vector<int64_t> rows(2 * k), ids(n);
  EXPECT(api.weighted_topk(queries.data(), 2, n_bits, &codes, k, distances.data(), rows.data(),
                           2) == BITFOLD_OK);
  const float* query = &queries[n_bits];
  std::vector<std::pair<float, int64_t>> expected;
  for (int64_t row = 0; row < n; ++row) {
    double sum = 0;
    for (int64_t bit = 0; bit < n_bits; ++bit) {
      if ((codes.row(row)[bit / 8] >> (7 - bit % 8) & 1) != (query[bit] > 0))
        sum += std::abs(query[bit]);
    }
    expected.emplace_back(sum, ids[row] = row);
  }
  std::sort(expected.begin(), expected.end());
  EXPECT(starts(expected, &distances[k], &rows[k], k));

  bitfold_weights* weights;
  bitfold_weighted_top top = {distances.data(), rows.data(), k, 0};
  EXPECT(api.weigh(query, n_bits, &weights) == BITFOLD_OK);
  for (int64_t end = n, begin; end > 0; end = begin) {
    begin = std::max<int64_t>(0, end - rng() % 150);
    const bitfold_codes list = {codes.row(begin), end - begin, width, codes.stride};
    EXPECT(api.weighted_scan(weights, &list, ids.data() + begin, &top) == BITFOLD_OK);
  }
  api.sort_weighted_top(&top);
  EXPECT(top.size == k && starts(expected, top.distances, top.ids, k));
  const bitfold_codes wider = {codes.data, 0, width % 100 + 1, 200};
  EXPECT(api.weighted_scan(weights, &wider, nullptr, &top) == BITFOLD_INVALID_ARGUMENT);
  api.free_weights(weights);
  queries[0] = NAN;
  EXPECT(api.weigh(queries.data(), n_bits, &weights) == BITFOLD_INVALID_ARGUMENT && !weights);
}

void check_refusals(const bitfold_api& api) {
  const OwnedCodes codes(3, 2, 0, 1), wider(3, 4, 0, 1);
  int32_t distances[12];
  int64_t rows[12] = {0, 1, -1};
  bitfold_hits hits;
  bitfold_top empty = {distances, rows, 0, 0};
  EXPECT(api.topk(&codes, &codes, 4, distances, rows, 1) == BITFOLD_INVALID_ARGUMENT);
  EXPECT(std::strstr(api.last_error(), "k exceeds") != nullptr);
  EXPECT(api.topk(&codes, &wider, 1, distances, rows, 1) == BITFOLD_INVALID_ARGUMENT);
  EXPECT(api.topk(&codes, nullptr, 1, distances, rows, 1) == BITFOLD_INVALID_ARGUMENT);
  EXPECT(api.topk(&codes, &codes, 1, nullptr, rows, 1) == BITFOLD_INVALID_ARGUMENT);
  EXPECT(api.topk(&codes, &codes, -1, distances, rows, 1) == BITFOLD_INVALID_ARGUMENT);
  EXPECT(api.distances_to(&codes, &codes, rows, 1, distances, 1) == BITFOLD_INVALID_ARGUMENT);
  EXPECT(api.radius(&codes, &codes, 0, 8, &hits, 1) == BITFOLD_TOO_MANY_HITS && !hits.owner);
  EXPECT(api.scan(codes.data, &codes, nullptr, &empty) == BITFOLD_INVALID_ARGUMENT);
  EXPECT(!api.distance_function(0) && !api.distance_function(8192));
}

}  // namespace

void check_hamming(const bitfold_api& api) {
  for (int64_t width = 1; width <= 132; ++width) {
    check_searches(api, 1, 257 + rng() % 64, width, 0);
    check_searches(api, 2, rng() % 100, width, 3);
    check_weighted(api, 1 + rng() % 300, width, rng() % 2 * 5);
    check_searches(api, 5, 256 + rng() % 2 * (rng() % 64), width, rng() % 2);
  }
  check_searches(api, 1, 70, 8191, 0);
  check_searches(api, 4, 70, 8191, 0);
  check_searches(api, 3, 100'000, 32, 0);  // threads share the codes
  check_searches(api, 400, 1000, 8, 0);    // threads share the queries
  for (const int64_t width : {4, 8, 16, 32, 64, 8191}) check_weighted(api, 130, width, 0);
  check_refusals(api);
}
