#include "search/batch_scan.h"

#include <algorithm>

#include "core/bits.h"
#include "core/groups.h"

namespace bitfold::search {

BatchScan::BatchScan(const Cells& cells, const uint64_t* allowed)
    : cells_(cells),
      allowed_(allowed),
      query_bytes_(fields_per_byte * cells.frame.record_bytes),
      local_bytes_(queries_per_tile * query_bytes_),
      panel_(most_estimates * cells.frame.record_bytes),
      results_(2 * queries_per_tile * most_estimates) {}

void BatchScan::add(const PlacedQuery& query, uint32_t own) {
  const RoundedQuery& shared = query.shared();
  queries_.push_back({shared, query.length(), own, true});
  shared_bytes_.insert(shared_bytes_.end(), shared.bytes, shared.bytes + query_bytes_);
  if (!cells_.centres.n_local) return;
  values_.insert(values_.end(), query.values(), query.values() + cells_.frame.n_dimensions());
}

RoundedQuery BatchScan::rounded_for(uint32_t query, uint32_t cell, bool is_local, int slot) {
  if (is_local) {
    return round_about(cells_.centres, cell, &values_[query * cells_.frame.n_dimensions()],
                       queries_[query].length, cells_.frame.record_bytes,
                       &local_bytes_[slot * query_bytes_]);
  }
  RoundedQuery rounded = queries_[query].shared;
  rounded.bytes = &shared_bytes_[query * query_bytes_];
  return rounded;
}

void BatchScan::scan_piece(uint32_t cell, const Ask* first, const Ask* last, const Take& take) {
  const CodeKernels& kernels = code_kernels();
  const int64_t count = positions_.size(), record_bytes = cells_.frame.record_bytes;
  const bool is_local = cells_.centres.is_local(cell);
  kernels.lay_out(cells_.records, record_bytes, positions_.data(), count, panel_.data());
  while (first < last) {
    TileQuery tile[queries_per_tile];
    uint32_t askers[queries_per_tile];
    int n = 0;
    for (; first < last && n < queries_per_tile; ++first) {
      if (!queries_[first->query].wants_more) continue;
      float* keys = results_.data() + 2 * n * most_estimates;
      const RoundedQuery rounded = rounded_for(first->query, cell, is_local, n);
      tile[n] = {rounded, is_local ? rounded.local_distance : first->distance, keys,
                 keys + most_estimates};
      askers[n++] = first->query;
    }
    kernels.estimate_tile(panel_.data(), record_bytes, count, tile, n);
    for (int i = 0; i < n; ++i) {
      Asker& asker = queries_[askers[i]];
      if (positions_.front() <= asker.own && asker.own <= positions_.back()) {
        const auto own = std::lower_bound(positions_.begin(), positions_.end(), asker.own);
        if (*own == asker.own) tile[i].keys[own - positions_.begin()] = taken;
      }
      asker.wants_more = take(askers[i], {positions_.data(), tile[i].keys, tile[i].errors, count});
    }
  }
}

template <typename Choose>
void BatchScan::scan(Context& context, Choose&& is_chosen, const Take& take) {
  const Groups<Ask> by_cell = group_by<Ask>(cells_.centres.count, [&](auto&& add) {
    for (const Ask& ask : asks_) add(ask.cell, ask);
  });
  for (uint32_t cell = 0; cell < cells_.centres.count; ++cell) {
    if (!by_cell.size(cell)) continue;
    const Ask* asks = &by_cell.members[by_cell.offsets[cell]];
    const auto [begin, end] = cells_.positions_in(cell);
    const int64_t size = end - begin, n_pieces = divide_up(size, most_estimates);
    for (int64_t piece = 0; piece < n_pieces; ++piece) {
      if (!is_chosen(piece, n_pieces)) continue;
      positions_.clear();
      for_each_member(allowed_, begin + size * piece / n_pieces,
                      begin + size * (piece + 1) / n_pieces,
                      [&](int64_t position) { positions_.push_back(position); });
      if (!positions_.empty()) scan_piece(cell, asks, asks + by_cell.size(cell), take);
      context.checkpoint();
    }
  }
  queries_.clear(), shared_bytes_.clear(), values_.clear(), asks_.clear();
}

void BatchScan::scan_all(Context& context, const Take& take) {
  scan(context, [](int64_t, int64_t) { return true; }, take);
}

void BatchScan::scan_pieces(Context& context, int64_t turn, const Take& take) {
  scan(context, [&](int64_t piece, int64_t n_pieces) { return piece == turn % n_pieces; }, take);
}

}  // namespace bitfold::search
