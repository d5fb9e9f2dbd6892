#include "hamming/scan.h"

#include <algorithm>
#include <cstring>

#include "core/aligned.h"

namespace bitfold::hamming {
namespace {

// Half of the smallest common L1 cache, which leaves room for the queries and the sinks.
constexpr int64_t tile_bytes = 16 << 10;

// With fewer queries than this, transposing costs more than it saves.
constexpr int64_t min_tile_queries = 3;

// A batch is long enough to hide the transposition, and short enough for its sinks to stay cached.
constexpr int64_t max_batch = 256;
constexpr int64_t min_batch = 32;
constexpr int64_t max_kept = 1 << 16;

// Gives the base's codes a run at a time, in place where possible and otherwise as a copy.
class RunReader {
 public:
  // A kernel may read `padding` bytes past each row, and rows up to a multiple of `row_multiple`.
  RunReader(const Base& base, int64_t padding, int64_t row_multiple)
      : base_(base), padding_(padding), row_multiple_(row_multiple) {}

  Run read(int64_t first, int64_t count) {
    const Codes& codes = base_.codes;
    const int64_t rows_read = round_up(count, row_multiple_);
    const int64_t rows_after = codes.rows - first - rows_read;
    if (!base_.rows && rows_after * codes.stride >= padding_) {
      return {codes.slice(first, count), first, base_.mask};
    }
    copy_.resize(std::max<size_t>(copy_.size(), rows_read * codes.cols + padding_));
    gather(first, count);
    return {{copy_.data(), count, codes.cols, codes.cols}, first, base_.mask};
  }

 private:
  void gather(int64_t first, int64_t count) {
    // A constant size turns memcpy into a move.
    switch (base_.codes.cols) {
      case 4:
        return gather<4>(first, count);
      case 8:
        return gather<8>(first, count);
      case 16:
        return gather<16>(first, count);
      case 32:
        return gather<32>(first, count);
      default:
        return gather<0>(first, count);
    }
  }

  template <int fixed_width>
  void gather(int64_t first, int64_t count) {
    const Base base = base_;
    const int64_t width = fixed_width ? fixed_width : base.codes.cols;
    uint8_t* to = copy_.data();
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(to + i * width, base.codes.row(base.row_at(first + i)), width);
    }
  }

  const Base& base_;
  int64_t padding_, row_multiple_;
  std::vector<uint8_t> copy_;
};

// Calls visit(run) for runs of `step` positions, and looks for Ctrl-C every few megabytes of work.
template <typename Visit>
void for_each_run(Context& context, RunReader reader, int64_t begin, int64_t end, int64_t step,
                  int64_t work_per_run, Visit&& visit) {
  int64_t work = 0;
  for (int64_t first = begin; first < end; first += step) {
    visit(reader.read(first, std::min(step, end - first)));
    if ((work += work_per_run) < (4 << 20)) continue;
    context.checkpoint();
    work = 0;
  }
}

}  // namespace

int64_t Base::n_eligible() const {
  if (!mask) return size();
  int64_t count = 0;
  for (int64_t first = 0; first < size(); first += block_rows) {
    const int64_t past_end = std::max<int64_t>(0, first + block_rows - size());
    count += __builtin_popcountll(mask[first / block_rows] << past_end);
  }
  return count;
}

void scan(Context& context, Codes queries, const Base& base, int64_t begin, int64_t end,
          Sink* const* sinks) {
  const int64_t width = base.codes.cols;
  if (queries.rows < min_tile_queries) {
    const RowKernels& kernels = row_kernels();
    const int64_t step = round_up(divide_up(tile_bytes, width), block_rows);
    for_each_run(context, {base, 0, 1}, begin, end, step, step * width, [&](const Run& run) {
      for (int64_t q = 0; q < queries.rows; ++q) kernels.scan(queries.row(q), run, *sinks[q]);
    });
    return;
  }
  const TileKernels& kernels = tile_kernels();
  const int64_t span_bytes = kernels.span_rows * width * kernels.expansion;
  const int64_t n_spans = std::max<int64_t>(1, tile_bytes / span_bytes);
  const int64_t step = n_spans * kernels.span_rows;
  const AlignedArray<uint8_t> tile(n_spans * span_bytes);
  const RunReader reader(base, round_up(width, 16) - width, kernels.span_rows);
  for_each_run(context, reader, begin, end, step, step * width * queries.rows, [&](const Run& run) {
    kernels.transpose(run.codes, tile.data());
    kernels.scan(queries, run, tile.data(), sinks);
  });
}

ScanPlan::ScanPlan(const Context& context, int64_t n_queries, const Base& base, int64_t n_kept)
    : n_queries_(n_queries), n_positions_(base.size()) {
  // Rough nanoseconds: to read the codes once, to compare them, and to select a query's hits.
  const double bytes = static_cast<double>(n_positions_) * base.codes.cols;
  n_workers_ = context.workers_for(0.04 * bytes + n_queries * (0.01 * bytes + 500 + 5.0 * n_kept));
  const int64_t longest = std::clamp<int64_t>(max_kept / n_kept, 1, max_batch);
  const bool by_shards =
      n_queries < std::min(min_batch, longest) * n_workers_ && bytes > 1e5 * n_workers_;
  n_shards_ = by_shards ? n_workers_ : 1;
  const int64_t n_batches = round_up(divide_up(n_queries, longest), by_shards ? 1 : n_workers_);
  // Passes take up to four queries at a time.
  batch_ = n_queries ? std::min(longest, round_up(divide_up(n_queries, n_batches), 4)) : 1;
}

void ScanPlan::run(Context& context, const std::function<void(const Part&)>& scan_part) const {
  const int64_t shard_size = round_up(divide_up(n_positions_, n_shards_), block_rows);
  const int64_t n_parts = divide_up(n_queries_, batch_) * n_shards_;
  parallel_for(context, n_parts, n_workers_, [&](int64_t task, int) {
    const int64_t first_query = task / n_shards_ * batch_;
    const int shard = task % n_shards_;
    scan_part({first_query, std::min(batch_, n_queries_ - first_query), shard, shard * shard_size,
               std::min((shard + 1) * shard_size, n_positions_)});
  });
}

}  // namespace bitfold::hamming
