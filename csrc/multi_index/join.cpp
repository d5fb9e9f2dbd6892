#include "multi_index/join.h"

#include <algorithm>
#include <mutex>

#include "hamming/scan.h"
#include "multi_index/table.h"

namespace bitfold::multi_index {

using hamming::block_rows, hamming::Sink, hamming::Base, hamming::scan_into;
namespace {

using Take = std::function<void(const std::vector<Pair>&)>;

// One task's pairs, on their way to `take`.
class PairBuffer {
 public:
  PairBuffer(Context& context, std::mutex& mutex, const Take& take)
      : context_(context), mutex_(mutex), take_(take) {}

  void add(uint32_t a, uint32_t b, int32_t distance) {
    pairs_.push_back({a, b, distance});
    if (pairs_.size() == 4096) flush();
  }

  void flush() {
    if (pairs_.empty()) return;
    context_.checkpoint();
    const std::lock_guard lock(mutex_);
    take_(pairs_);
    pairs_.clear();
  }

 private:
  Context& context_;
  std::mutex& mutex_;
  const Take& take_;
  std::vector<Pair> pairs_;
};

class LaterRowsSink final : public Sink {
 public:
  LaterRowsSink(int64_t row, int max_distance, PairBuffer& buffer) : row_(row), buffer_(buffer) {
    bound = max_distance + 1;
  }

  void take(int64_t first, uint64_t hits, const int32_t* distances) override {
    for_each_bit(hits, [&](int i) {
      if (first + i > row_) buffer_.add(row_, first + i, distances[i]);
    });
  }

 private:
  int64_t row_;
  PairBuffer& buffer_;
};

void join_by_scan(Context& context, Codes codes, int n_bits, int max_distance, const Take& take) {
  std::mutex mutex;
  const double work = cost::of_scan(codes.rows, n_bits, codes.rows) * codes.rows / 2;
  const int n_workers = context.workers_for(work);
  parallel_ranges(context, codes.rows, 4 * block_rows, n_workers,
                  [&](int64_t begin, int64_t end, int) {
                    PairBuffer buffer(context, mutex, take);
                    std::vector<LaterRowsSink> sinks;
                    for (int64_t row = begin; row < end; ++row)
                      sinks.emplace_back(row, max_distance, buffer);
                    scan_into(context, codes.slice(begin, end - begin), Base{codes}, begin,
                              codes.rows, sinks.data());
                    buffer.flush();
                  });
}

// Compares each entry with the later ones of its bucket, and with the near buckets of higher keys.
void join_table(Context& context, const Table& table, const TableSearch& search, int radius,
                int n_workers, const Take& take) {
  std::mutex mutex;
  const MatchKernels& kernels = match_kernels();
  const std::vector<uint32_t> flips = flips_within(table.part.key_bits, radius);
  const uint32_t* offsets = table.offsets.data();
  // Tasks are runs of entries, not of buckets, so that threads share a crowded bucket.
  parallel_ranges(
      context, search.codes.rows, 1024, n_workers, [&](int64_t begin, int64_t end, int) {
        PairBuffer buffer(context, mutex, take);
        int64_t compared = 0;
        uint32_t key = table.part.key(search.codes.row(table.rows[begin]));
        for (int64_t first = begin; first < end; first = offsets[++key]) {
          const int64_t last = lesser<int64_t>(end, offsets[key + 1]);
          if (first == last) continue;
          for (const uint32_t flip : flips) {
            const uint32_t near = key ^ flip;
            if (near < key) continue;
            for (int64_t i = first; i < last; ++i) {
              const uint32_t row = table.rows[i];
              const int64_t from = flip ? offsets[near] : i + 1, to = offsets[near + 1];
              for_each_match(kernels, search, search.codes.row(row), table.words[i], from, to,
                             [&](Match match) { buffer.add(row, match.row, match.distance); });
              if ((compared += to - from + 8) < (1 << 22)) continue;
              context.checkpoint();
              compared = 0;
            }
          }
        }
        buffer.flush();
      });
}

}  // namespace

void join(Context& context, Codes codes, int n_bits, int max_distance, const Take& take) {
  const Split split = choose_split(codes, n_bits, max_distance);
  if (split.n_tables == 0) return join_by_scan(context, codes, n_bits, max_distance, take);
  const double work = cost::of_lookup(split, codes.rows, max_distance) * codes.rows / 8;
  const int n_workers = context.workers_for(work);
  // A table for each thread at a time, which bounds the memory.
  for (int first = 0; first < split.n_tables; first += n_workers) {
    std::vector<Table> tables(std::min(n_workers, split.n_tables - first));
    parallel_for(context, tables.size(), n_workers, [&](int64_t i, int) {
      tables[i] = Table(context, codes, substring(split, first + i));
    });
    for (size_t i = 0; i < tables.size(); ++i) {
      const TableSearch search = prepare_search(split, first + i, tables[i], codes, max_distance);
      join_table(context, tables[i], search, split.radius(first + i, max_distance), n_workers,
                 take);
    }
  }
}

}  // namespace bitfold::multi_index
