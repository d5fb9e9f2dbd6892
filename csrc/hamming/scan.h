// Measures queries against codes, and feeds the hits to one sink a query.
#pragma once

#include <functional>
#include <vector>

#include "core/parallel.h"
#include "hamming/kernels.h"

namespace bitfold::hamming {

// The codes that a scan visits. Sinks see positions in it, which `row_at` turns into rows.
struct Base {
  Codes codes;
  const int64_t* rows = nullptr;   // if not null, only these rows, which ascend
  int64_t n_rows = 0;              // the length of `rows`
  const uint64_t* mask = nullptr;  // if not null, one bit a position: whether it may be a hit

  int64_t size() const { return rows ? n_rows : codes.rows; }
  int64_t row_at(int64_t position) const { return rows ? rows[position] : position; }
  int64_t n_eligible() const;
};

// The fastest function for the distance of two codes of this length.
inline DistanceFunction distance_function(int64_t n_bytes) {
  return row_kernels().distance_function(n_bytes);
}

// Scans positions `begin` to `end` on this thread. `begin` is a multiple of block_rows.
void scan(Context& context, Codes queries, const Base& base, int64_t begin, int64_t end,
          Sink* const* sinks);

// The same, for an array of any one kind of sink.
template <typename Sinks>
void scan_into(Context& context, Codes queries, const Base& base, int64_t begin, int64_t end,
               Sinks* sinks) {
  std::vector<Sink*> pointers(queries.rows);
  for (int64_t q = 0; q < queries.rows; ++q) pointers[q] = sinks + q;
  scan(context, queries, base, begin, end, pointers.data());
}

// Splits a search among threads: by batches of queries, or, where those are too few, by shards of
// the base.
class ScanPlan {
 public:
  struct Part {
    int64_t first_query, n_queries;
    int shard;
    int64_t begin, end;
  };

  // `n_kept` is about how many hits each query's sink takes.
  ScanPlan(const Context& context, int64_t n_queries, const Base& base, int64_t n_kept = 1);

  int n_shards() const { return n_shards_; }
  void run(Context& context, const std::function<void(const Part&)>& scan_part) const;

 private:
  int64_t n_queries_, n_positions_, batch_;
  int n_workers_, n_shards_;
};

}  // namespace bitfold::hamming
