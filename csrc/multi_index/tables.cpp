#include "multi_index/tables.h"

#include <algorithm>

#include "multi_index/radix_sort.h"

namespace bitfold::multi_index {
namespace {

constexpr int64_t grain = 32;  // queries in a run

// Sorts as the results do.
uint64_t hit_key(int64_t row, int32_t distance) { return uint64_t(distance) << 48 | row; }
int64_t row_of(uint64_t hit) { return hit << 16 >> 16; }
int32_t distance_of(uint64_t hit) { return hit >> 48; }

bool is_eligible(const Base& base, int64_t row) {
  if (base.rows) return std::binary_search(base.rows, base.rows + base.n_rows, row);
  return !base.mask || (base.mask[row / 64] >> row % 64 & 1);
}

// The part of the base from `first` on, a multiple of 64, and what to add to the rows found there.
std::pair<Base, int64_t> rows_from(const Base& base, int64_t first) {
  if (base.rows) {
    const int64_t* end = base.rows + base.n_rows;
    const int64_t* begin = std::lower_bound(base.rows, end, first);
    return {{base.codes, begin, end - begin}, 0};
  }
  const Codes later = base.codes.slice(first, base.codes.rows - first);
  return {{later, nullptr, 0, base.mask ? base.mask + first / 64 : nullptr}, first};
}

// One thread's lookups.
class Prober {
 public:
  struct Target {
    const Table* table;
    TableSearch search;
    std::vector<uint32_t> flips;
  };

  Prober(const std::vector<Target>& targets, int64_t n_probes)
      : targets_(targets), buckets_(n_probes) {}

  // Takes the keys of a run of queries, and fetches their own buckets all at once.
  void start(Codes queries) {
    keys_.resize(queries.rows * targets_.size());
    const auto for_each_key = [&](auto&& visit) {
      for (size_t t = 0; t < targets_.size(); ++t) {
        const Table& table = *targets_[t].table;
        for (int64_t q = 0; q < queries.rows; ++q) visit(table, q, keys_[q * targets_.size() + t]);
      }
    };
    for_each_key([&](const Table& table, int64_t q, uint32_t& key) {
      key = table.part.key(queries.row(q));
      __builtin_prefetch(&table.offsets[key]);
    });
    for_each_key([](const Table& table, int64_t, uint32_t key) {
      __builtin_prefetch(table.words.data() + table.offsets[key]);
      __builtin_prefetch(table.rows.data() + table.offsets[key]);
    });
  }

  // Finds the buckets of query q of the run, and returns the number of their entries. Its loops
  // have no branch that waits for memory, so that the cache misses overlap.
  int64_t locate(int64_t q) {
    const uint32_t* keys = &keys_[q * targets_.size()];
    int64_t n_entries = 0;
    Bucket* next = buckets_.data();
    for (const Target& target : targets_) {
      const Table& table = *target.table;
      const uint32_t key = *keys++;
      for (const uint32_t flip : target.flips) {
        const Bucket bucket{table.offsets[key ^ flip], table.offsets[(key ^ flip) + 1]};
        __builtin_prefetch(table.words.data() + bucket.begin);
        __builtin_prefetch(table.words.data() + bucket.end);
        n_entries += bucket.end - bucket.begin;
        *next++ = bucket;
      }
    }
    return n_entries;
  }

  // Gives up, and returns false, once its checks have cost `allowance`.
  bool collect(const uint8_t* query, const Base& base, double allowance,
               std::vector<uint64_t>& hits) const {
    const MatchKernels& kernels = match_kernels();
    const uint64_t word = folded_word(query, base.codes.cols);
    const Bucket* bucket = buckets_.data();
    for (const Target& target : targets_) {
      for (const Bucket* last = bucket + target.flips.size(); bucket < last; ++bucket) {
        allowance -= for_each_match(kernels, target.search, query, word, bucket->begin, bucket->end,
                                    [&](Match m) {
                                      if (is_eligible(base, m.row))
                                        hits.push_back(hit_key(m.row, m.distance));
                                    });
        if (allowance < 0) return false;
      }
    }
    return true;
  }

 private:
  struct Bucket {
    uint32_t begin, end;
  };

  const std::vector<Target>& targets_;
  std::vector<uint32_t> keys_;
  std::vector<Bucket> buckets_;
};

void sort_hits(Context& context, std::vector<uint64_t>& hits, std::vector<uint64_t>& spare) {
  if (hits.size() < 64) return std::sort(hits.begin(), hits.end());
  if (std::is_sorted(hits.begin(), hits.end())) return;
  radix_sort(context, hits, spare, [](uint64_t hit) { return hit; });
}

// Puts the hits of the lookups, and of the queries that were left to the scan, in the queries'
// order.
RadiusHits interleave(const std::vector<std::vector<uint64_t>>& runs,
                      const std::vector<int64_t>& counts, const RadiusHits& scanned) {
  const int64_t n_queries = counts.size();
  int64_t total = scanned.rows.size();
  for (const auto& run : runs) total += run.size();
  RadiusHits result{std::vector<int64_t>(n_queries + 1), std::vector<int32_t>(total),
                    std::vector<int64_t>(total)};
  const uint64_t* hit = nullptr;
  for (int64_t q = 0, n_scanned = 0, at = 0; q < n_queries; result.offsets[++q] = at) {
    if (q % grain == 0) hit = runs[q / grain].data();
    for (int64_t i = 0; i < counts[q]; ++i, ++hit, ++at) {
      result.distances[at] = distance_of(*hit);
      result.rows[at] = row_of(*hit);
    }
    if (counts[q] >= 0) continue;
    const int64_t first = scanned.offsets[n_scanned], count = scanned.offsets[++n_scanned] - first;
    std::copy_n(scanned.distances.data() + first, count, result.distances.data() + at);
    std::copy_n(scanned.rows.data() + first, count, result.rows.data() + at);
    at += count;
  }
  return result;
}

}  // namespace

Tables::Tables(Context& context, Codes codes, const Split& split)
    : split_(split), n_rows_(codes.rows), tables_(split.n_tables) {
  const int n_workers = context.workers_for(cost::of_build(split, n_rows_));
  parallel_for(context, split.n_tables, n_workers, [&](int64_t table, int) {
    tables_[table] = Table(context, codes, substring(split, table));
  });
}

int64_t Tables::n_bytes() const {
  int64_t total = 0;
  for (const Table& table : tables_) total += 4 * table.offsets.size() + 12 * n_rows_;
  return total;
}

double Tables::rebuild_gain(const Tables* present, int64_t n_rows, int n_bits, int max_distance,
                            int64_t n_queries) {
  const Split best = best_split(n_rows, n_bits, max_distance);
  if (best.n_tables == 0) return 0;
  double now = cost::of_scan(n_rows, n_bits, n_queries);
  if (present) {
    const int64_t n_later = std::max<int64_t>(0, n_rows - present->n_rows_);
    now = std::min(now, cost::of_lookup(present->split_, present->n_rows_, max_distance) +
                            cost::of_scan(n_later, n_bits, n_queries));
  }
  // Small gains are not counted, since they are within the error of the estimates.
  const double saved = now - 1.25 * cost::of_lookup(best, n_rows, max_distance);
  return std::max(0.0, saved) / cost::of_build(best, n_rows);
}

RadiusHits Tables::radius(Context& context, Codes queries, const Base& base, int max_distance,
                          int64_t max_hits) const {
  const int64_t n_covered = base.codes.rows <= n_rows_ ? base.codes.rows : n_rows_ / 64 * 64;
  const auto [later, later_shift] = rows_from(base, n_covered);
  const double scan_cost = cost::of_scan(base.size() - later.size(), split_.n_bits, queries.rows);
  const double usual_cost = cost::of_lookup(split_, n_rows_, max_distance);
  if (usual_cost > scan_cost)
    return hamming::radius(context, queries, base, max_distance, max_hits);

  std::vector<Prober::Target> targets;
  int64_t n_probes = 0;
  for (int t = 0; t < split_.n_tables && split_.radius(t, max_distance) >= 0; ++t) {
    const Table& table = tables_[t];
    targets.push_back(
        {&table, prepare_search(split_, t, table, base.codes.slice(0, n_covered), max_distance),
         flips_within(table.part.key_bits, split_.radius(t, max_distance))});
    n_probes += targets.back().flips.size();
  }

  RadiusHits recent;
  if (later.size()) recent = hamming::radius(context, queries, later, max_distance, max_hits);

  // The hits of each run of queries, end to end. A query that is left to the scan counts -1.
  std::vector<std::vector<uint64_t>> runs(divide_up(queries.rows, grain));
  std::vector<int64_t> counts(queries.rows);
  HitBudget budget(max_hits, "max_distance");
  const int n_workers = context.workers_for(usual_cost * queries.rows);
  const auto look_up = [&, shift = later_shift](int64_t begin, int64_t end, int) {
    Prober prober(targets, n_probes);
    prober.start(queries.slice(begin, end - begin));
    std::vector<uint64_t> hits, spare, &run = runs[begin / grain];
    run.reserve(2 * grain);
    for (int64_t q = begin; q < end; ++q) {
      counts[q] = -1;
      const double allowance = scan_cost - prober.locate(q - begin) * cost::per_entry;
      hits.clear();
      if (allowance < 0 || !prober.collect(queries.row(q), base, allowance, hits)) continue;
      if (!recent.offsets.empty()) {
        for (int64_t i = recent.offsets[q]; i < recent.offsets[q + 1]; ++i) {
          hits.push_back(hit_key(recent.rows[i] + shift, recent.distances[i]));
        }
      }
      if (!hits.empty()) budget.spend(hits.size());
      sort_hits(context, hits, spare);
      run.insert(run.end(), hits.begin(), hits.end());
      counts[q] = hits.size();
      if (scan_cost > 1e6) context.checkpoint();
    }
  };
  parallel_ranges(context, queries.rows, grain, n_workers, look_up);

  std::vector<uint8_t> crowded;
  for (int64_t q = 0; q < queries.rows; ++q) {
    if (counts[q] < 0) crowded.insert(crowded.end(), queries.row(q), queries.row(q) + queries.cols);
  }
  const int64_t n_crowded = crowded.size() / queries.cols;
  RadiusHits scanned;
  if (n_crowded) {
    const Codes asked{crowded.data(), n_crowded, queries.cols, queries.cols};
    scanned = hamming::radius(context, asked, base, max_distance, max_hits);
    if (n_crowded == queries.rows) return scanned;
    budget.spend(scanned.rows.size());
  }

  return interleave(runs, counts, scanned);
}

}  // namespace bitfold::multi_index
