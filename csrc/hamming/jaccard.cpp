// Jaccard top-k on the Hamming scan. With h the Hamming distance, and |a| and |b| the numbers of
// set bits, the union has (|a| + |b| + h) / 2 bits, and the Jaccard distance is h over that.
#include <algorithm>
#include <cstring>
#include <utility>

#include "hamming/search.h"

namespace bitfold::hamming {
namespace {

constexpr int64_t chunk_rows = 32 * block_rows;

// A distance and a position. Doubles tell all fractions of 16-bit numbers apart.
using Hit = std::pair<double, int64_t>;

// The set bits of each code in a chunk, which are its distance from zero.
struct WeightSink final : Sink {
  int32_t weights[chunk_rows];

  void take(int64_t first, uint64_t, const int32_t* distances) override {
    std::memcpy(weights + first % chunk_rows, distances, block_rows * sizeof *weights);
  }
};

class JaccardSink final : public Sink {
 public:
  JaccardSink(size_t k, int32_t weight, const WeightSink& chunk)
      : k_(k), weight_(weight), chunk_(chunk) {}

  std::vector<Hit> heap;

  void take(int64_t first, uint64_t hits, const int32_t* distances) override {
    const int32_t* weights = chunk_.weights + first % chunk_rows;
    // Most blocks have no entrant, which a loop without branches shows.
    int entrants = 0;
    for (int i = 0; i < block_rows; ++i) entrants |= may_enter(distances[i], weights[i]);
    if (!entrants) return;
    for_each_bit(hits, [&](int i) {
      if (!may_enter(distances[i], weights[i])) return;
      const int32_t twice_union = weight_ + weights[i] + distances[i];
      offer({twice_union ? 2.0 * distances[i] / twice_union : 0.0, first + i});
    });
  }

 private:
  bool may_enter(int32_t hamming, int32_t weight) const {
    return static_cast<float>(hamming) <=
           half_worst_ * static_cast<float>(weight_ + weight + hamming);
  }

  void offer(Hit hit) {
    if (heap.size() == k_) {
      if (!(hit < heap.front())) return;
      std::pop_heap(heap.begin(), heap.end());
      heap.pop_back();
    }
    heap.push_back(hit);
    std::push_heap(heap.begin(), heap.end());
    if (heap.size() < k_) return;
    const double worst = heap.front().first;
    half_worst_ = 0.500001 * worst;  // The excess covers the rounding of floats.
    // The union is at most |a| + h, so an entrant has h < worst (|a| + h).
    if (worst < 1) bound = std::min<double>(no_bound, worst * weight_ / (1 - worst) + 2);
  }

  size_t k_;
  int32_t weight_;
  const WeightSink& chunk_;
  float half_worst_ = 1;
};

}  // namespace

void jaccard_topk(Context& context, Codes queries, const Base& base, Matrix<float> distances,
                  Matrix<int64_t> rows) {
  const int64_t k = rows.cols, width = queries.cols;
  if (k == 0) return;
  const std::vector<uint8_t> zero(width);
  const DistanceFunction distance = distance_function(width);
  const ScanPlan plan(context, queries.rows, base, k);
  const int n_shards = plan.n_shards();
  std::vector<std::vector<Hit>> lists(queries.rows * n_shards);

  plan.run(context, [&](const ScanPlan::Part& part) {
    const Codes some = queries.slice(part.first_query, part.n_queries);
    WeightSink chunk;
    std::vector<JaccardSink> sinks;
    for (int64_t q = 0; q < some.rows; ++q) {
      sinks.emplace_back(k, distance(some.row(q), zero.data(), width), chunk);
    }
    for (int64_t begin = part.begin; begin < part.end; begin += chunk_rows) {
      const int64_t end = std::min(begin + chunk_rows, part.end);
      scan_into(context, {zero.data(), 1, width, width}, base, begin, end, &chunk);
      scan_into(context, some, base, begin, end, sinks.data());
      context.checkpoint();
    }
    int64_t q = part.first_query;
    for (JaccardSink& sink : sinks) lists[q++ * n_shards + part.shard] = std::move(sink.heap);
  });

  const int n_workers = context.workers_for(50.0 * k * queries.rows);
  parallel_for(context, queries.rows, n_workers, [&](int64_t q, int) {
    std::vector<Hit> hits;
    for (int shard = 0; shard < n_shards; ++shard) {
      const std::vector<Hit> list = std::move(lists[q * n_shards + shard]);
      hits.insert(hits.end(), list.begin(), list.end());
    }
    std::sort(hits.begin(), hits.end());
    for (int64_t rank = 0; rank < k; ++rank) {
      distances.row(q)[rank] = hits[rank].first;
      rows.row(q)[rank] = base.row_at(hits[rank].second);
    }
  });
}

}  // namespace bitfold::hamming
