#include "hamming/jaccard_radius.h"

#include <algorithm>
#include <utility>

#include "core/hit_budget.h"

namespace bitfold::hamming {
namespace {

using Hit = std::pair<double, int64_t>;  // a distance and a row

struct Search {
  const Base& base;
  double min_similarity;
  HitBudget budget;
  std::vector<uint8_t> zero;
  DistanceFunction distance;

  int32_t weight(const uint8_t* code) const { return distance(code, zero.data(), zero.size()); }
};

class SimilarSink final : public Sink {
 public:
  SimilarSink(Search& search, const uint8_t* query)
      : search_(search), weight_(search.weight(query)) {
    // The union of a and b has at most |a| + h bits, and they share at most |a|.
    const double t = search.min_similarity;
    if (t > 0) bound = std::min<double>(no_bound, weight_ * (1 - t) / t + 2);
  }

  std::vector<Hit> found;

  void take(int64_t first, uint64_t hits, const int32_t* distances) override {
    const size_t before = found.size();
    for_each_bit(hits, [&](int i) {
      const int64_t row = search_.base.row_at(first + i);
      const double joined =
          (weight_ + search_.weight(search_.base.codes.row(row)) + distances[i]) / 2;
      // One division, so that 7 bits of 10 meet a threshold of 0.7.
      const double similarity = joined ? (joined - distances[i]) / joined : 1;
      if (similarity >= search_.min_similarity)
        found.emplace_back(joined ? distances[i] / joined : 0, row);
    });
    if (found.size() > before) search_.budget.spend(found.size() - before);
  }

 private:
  Search& search_;
  int32_t weight_;
};

}  // namespace

JaccardHits jaccard_radius(Context& context, Codes queries, const Base& base, double min_similarity,
                           int64_t max_hits) {
  Search search{base,
                min_similarity,
                {max_hits, "min_similarity"},
                std::vector<uint8_t>(queries.cols),
                distance_function(queries.cols)};
  const ScanPlan plan(context, queries.rows, base);
  const int n_shards = plan.n_shards();
  std::vector<std::vector<Hit>> lists(queries.rows * n_shards);
  plan.run(context, [&](const ScanPlan::Part& part) {
    const Codes some = queries.slice(part.first_query, part.n_queries);
    std::vector<SimilarSink> sinks;
    for (int64_t q = 0; q < some.rows; ++q) sinks.emplace_back(search, some.row(q));
    scan_into(context, some, base, part.begin, part.end, sinks.data());
    int64_t q = part.first_query;
    for (SimilarSink& sink : sinks) lists[q++ * n_shards + part.shard] = std::move(sink.found);
  });

  JaccardHits result{{0}, {}, {}};
  for (int64_t q = 0; q < queries.rows; ++q) {
    std::vector<Hit> hits;
    for (int shard = 0; shard < n_shards; ++shard) {
      const std::vector<Hit> list = std::move(lists[q * n_shards + shard]);
      hits.insert(hits.end(), list.begin(), list.end());
    }
    std::sort(hits.begin(), hits.end());
    for (const auto& [distance, row] : hits) {
      result.distances.push_back(distance);
      result.rows.push_back(row);
    }
    result.offsets.push_back(result.rows.size());
    context.checkpoint();
  }
  return result;
}

}  // namespace bitfold::hamming
