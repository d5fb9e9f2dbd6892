// Top-k and radius search. Distances are small integers, so selection counts and never compares.
#include <algorithm>
#include <memory>
#include <utility>

#include "hamming/search.h"

namespace bitfold::hamming {
namespace {

// A position above a 16-bit distance.
using Hit = uint64_t;
Hit make_hit(int64_t position, int32_t distance) { return position << 16 | distance; }
int32_t distance_of(Hit hit) { return hit & 0xFFFF; }
int64_t position_of(Hit hit) { return hit >> 16; }

// One query's hits in one shard, in order of position.
class HitList {
 public:
  explicit HitList(size_t capacity = 0)
      : hits_(capacity ? new Hit[capacity] : nullptr), capacity_(capacity) {}

  const Hit* begin() const { return hits_.get(); }
  const Hit* end() const { return hits_.get() + size_; }
  size_t size() const { return size_; }

  template <typename Note>
  void append(int64_t first, uint64_t hits, const int32_t* distances, Note&& note) {
    if (size_ + block_rows > capacity_) set_capacity(2 * size_ + block_rows);
    Hit* next = hits_.get() + size_;
    for_each_bit(hits, [&](int i) {
      const int32_t distance = distances[i];
      *next++ = make_hit(first + i, distance);
      note(distance);
    });
    size_ = next - hits_.get();
  }

  void keep_within(int32_t max_distance) {
    size_t kept = 0;
    for (const Hit hit : *this) {
      hits_[kept] = hit;
      kept += distance_of(hit) <= max_distance;
    }
    size_ = kept;
  }

  void set_capacity(size_t capacity) {
    if (capacity == capacity_) return;
    std::unique_ptr<Hit[]> moved(new Hit[capacity]);
    std::copy(begin(), end(), moved.get());
    hits_ = std::move(moved);
    capacity_ = capacity;
  }

 private:
  std::unique_ptr<Hit[]> hits_;
  size_t capacity_, size_ = 0;
};

// The number of hits at each distance.
using Histogram = std::vector<int64_t>;

// Keeps the hits that may be among the nearest k. Fewer than k of them lie below the bound, and
// once it has moved, at least k lie at or below it. A later code at the bound loses the tie.
class NearestSink final : public Sink {
 public:
  NearestSink(int64_t k, int64_t n_codes, int64_t n_bits)
      : found(std::min(crowd(k), n_codes) + 2 * block_rows), histogram(n_bits + 1), k_(k) {
    bound = n_bits + 1;
  }

  HitList found;
  Histogram histogram;  // exact up to the bound

  void take(int64_t first, uint64_t hits, const int32_t* distances) override {
    const size_t before = found.size();
    int64_t* counts = histogram.data();
    found.append(first, hits, distances, [&](int32_t distance) { ++counts[distance]; });
    below_bound_ += found.size() - before;
    while (below_bound_ >= k_) below_bound_ -= counts[--bound];
    if (static_cast<int64_t>(found.size()) > crowd(k_)) found.keep_within(bound);
  }

 private:
  // At most 2k + block_rows hits are within the bound, so dropping the rest frees half or more.
  static int64_t crowd(int64_t k) { return 4 * k + 2 * block_rows; }

  int64_t k_, below_bound_ = 0;
};

class WithinSink final : public Sink {
 public:
  WithinSink(int32_t max_distance, HitBudget& budget) : budget_(budget) {
    bound = max_distance + 1;
  }

  HitList found;

  void take(int64_t first, uint64_t hits, const int32_t* distances) override {
    found.append(first, hits, distances, [](int32_t) {});
    if (found.size() - paid_ > 1024) settle();  // Seldom, because the threads share the budget.
  }

  void settle() {
    budget_.spend(found.size() - paid_);
    paid_ = found.size();
  }

 private:
  HitBudget& budget_;
  size_t paid_ = 0;
};

// Writes the first `limit` of a query's hits. A counting sort keeps equal distances in order.
void write_sorted(const HitList* shards, int n_shards, Histogram histogram, const Base base,
                  int64_t limit, int32_t* distances, int64_t* rows) {
  int64_t* next_rank = histogram.data();
  int32_t n_distances = 0;
  for (int64_t start = 0; start < limit; ++n_distances) {
    const int64_t end = start + std::exchange(next_rank[n_distances], start);
    std::fill(distances + start, distances + std::min(end, limit), n_distances);
    start = end;
  }
  std::fill(histogram.begin() + n_distances, histogram.end(), limit);
  int64_t discarded;
  for (int shard = 0; shard < n_shards; ++shard) {
    for (const Hit hit : shards[shard]) {
      const int64_t rank = next_rank[distance_of(hit)]++;
      *(rank < limit ? rows + rank : &discarded) = base.row_at(position_of(hit));
    }
  }
}

Histogram histogram_of(const HitList* shards, int n_shards, int64_t max_distance) {
  Histogram histogram(max_distance + 1);
  for (int shard = 0; shard < n_shards; ++shard) {
    for (const Hit hit : shards[shard]) ++histogram[distance_of(hit)];
  }
  return histogram;
}

}  // namespace

void topk(Context& context, Codes queries, const Base& base, Matrix<int32_t> distances,
          Matrix<int64_t> rows) {
  const int64_t k = rows.cols, n_bits = 8 * queries.cols;
  if (k == 0) return;
  const ScanPlan plan(context, queries.rows, base, k);
  const int n_shards = plan.n_shards();
  // With one shard a query is written as soon as it is scanned; with more, its lists wait here.
  std::vector<HitList> waiting(n_shards > 1 ? queries.rows * n_shards : 0);
  plan.run(context, [&](const ScanPlan::Part& part) {
    std::vector<NearestSink> sinks;
    sinks.reserve(part.n_queries);
    for (int64_t i = 0; i < part.n_queries; ++i) sinks.emplace_back(k, base.size(), n_bits);
    const Codes some = queries.slice(part.first_query, part.n_queries);
    scan_into(context, some, base, part.begin, part.end, sinks.data());
    int64_t q = part.first_query;
    for (NearestSink& sink : sinks) {
      if (n_shards == 1) {
        write_sorted(&sink.found, 1, std::move(sink.histogram), base, k, distances.row(q),
                     rows.row(q));
      } else {
        waiting[q * n_shards + part.shard] = std::move(sink.found);
      }
      ++q;
    }
  });
  if (n_shards == 1) return;
  parallel_for(context, queries.rows, context.workers_for(5.0 * k * queries.rows),
               [&](int64_t q, int) {
                 const HitList* shards = &waiting[q * n_shards];
                 write_sorted(shards, n_shards, histogram_of(shards, n_shards, n_bits), base, k,
                              distances.row(q), rows.row(q));
               });
}

RadiusHits radius(Context& context, Codes queries, const Base& base, int64_t max_distance,
                  int64_t max_hits) {
  max_distance = std::min(max_distance, 8 * queries.cols);
  const ScanPlan plan(context, queries.rows, base);
  const int n_shards = plan.n_shards();
  std::vector<HitList> lists(queries.rows * n_shards);
  HitBudget budget(max_hits, "max_distance");
  plan.run(context, [&](const ScanPlan::Part& part) {
    std::vector<WithinSink> sinks;
    sinks.reserve(part.n_queries);
    for (int64_t i = 0; i < part.n_queries; ++i) sinks.emplace_back(max_distance, budget);
    const Codes some = queries.slice(part.first_query, part.n_queries);
    scan_into(context, some, base, part.begin, part.end, sinks.data());
    int64_t q = part.first_query;
    for (WithinSink& sink : sinks) {
      sink.settle();
      sink.found.set_capacity(sink.found.size());
      lists[q++ * n_shards + part.shard] = std::move(sink.found);
    }
  });

  RadiusHits result;
  result.offsets.assign(queries.rows + 1, 0);
  int64_t total = 0;
  for (size_t i = 0; i < lists.size(); ++i) {
    total += lists[i].size();
    result.offsets[i / n_shards + 1] = total;
  }
  result.distances.resize(total);
  result.rows.resize(total);
  parallel_for(context, queries.rows, context.workers_for(5.0 * total), [&](int64_t q, int) {
    const HitList* shards = &lists[q * n_shards];
    const int64_t start = result.offsets[q];
    write_sorted(shards, n_shards, histogram_of(shards, n_shards, max_distance), base,
                 result.offsets[q + 1] - start, result.distances.data() + start,
                 result.rows.data() + start);
  });
  return result;
}

}  // namespace bitfold::hamming
