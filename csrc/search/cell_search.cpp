#include "search/cell_search.h"

#include <algorithm>
#include <utility>

#include "core/bits.h"

namespace bitfold::search {
namespace {

constexpr int64_t batch = 256;        // rows that are estimated together
constexpr int64_t rows_per_step = 6;  // of the walk, so that their cache misses overlap

}  // namespace

void CellSearch::start(const Cells& cells, Eligible eligible, uint32_t own) {
  for (int64_t i = 0; i < n_marked_; ++i) visited_[walked_[i] / 64] = 0;
  for (const auto& [begin, end] : scanned_) {
    std::fill(visited_.data() + begin / 64, visited_.data() + divide_up(end, 64), 0);
  }
  n_marked_ = n_scanned_ = n_walked_ = 0;
  scanned_.clear(), frontier_.clear();
  visited_.resize(std::max<size_t>(visited_.size(), divide_up(cells.size, 64)));
  if (own < cells.size) {
    scanned_.emplace_back(own, own + 1);
    set_bit(visited_.data(), own);
  }
  kernels_ = &code_kernels();
  cells_ = &cells;
  eligible_ = eligible;
  estimator_ = query.estimator(cells.records);
}

void CellSearch::consider(const uint32_t* positions, int64_t count, const uint64_t* allowed) {
  float keys[batch + overrun], errors[batch + overrun];
  const Estimates rows{positions, keys, errors, count};
  kernels_->estimate(estimator_, positions, count, keys, errors);
  contenders.offer(rows, allowed);
  if (!is_walking_) return;
  uint32_t listed[batch];
  const int64_t n_listed = kernels_->list_within(rows, 0, walk_limit(), listed);
  for (int64_t j = 0; j < n_listed; ++j) {
    const uint32_t* links = cells_->links + positions[listed[j]] * links_per_row;
    __builtin_prefetch(links), __builtin_prefetch(links + links_per_row - 1);
    frontier_.add(keys[listed[j]], positions[listed[j]]);
  }
}

void CellSearch::scan(int64_t begin, int64_t end) {
  uint32_t positions[batch];
  int64_t count = 0;
  const auto flush = [&] {
    if (count) consider(positions, count, nullptr);
    n_scanned_ += std::exchange(count, 0);
  };
  scanned_.emplace_back(begin, end);
  for_each_word(begin, end, [&](int64_t word, uint64_t bits) {
    if (eligible_.allowed) bits &= eligible_.allowed[word];
    bits &= ~visited_[word];
    visited_[word] |= bits;
    const uint32_t first = 64 * word;
    if (bits == ~uint64_t{0}) {
      for (uint32_t i = 0; i < 64; ++i) positions[count + i] = first + i;
      count += 64;
    } else {
      for_each_bit(bits, [&](int i) { positions[count++] = first + i; });
    }
    if (count > batch - 64) flush();
  });
  flush();
}

void CellSearch::scan_cell(uint32_t cell) {
  const auto [begin, end] = cells_->positions_in(cell);
  scan(begin, end);
}

bool CellSearch::walk(int64_t budget) {
  const uint32_t last = cells_->size - 1;
  const uint64_t* live = eligible_.live;
  uint64_t* visited = visited_.data();
  while (true) {
    uint32_t leaving[rows_per_step];
    const int n_lists = frontier_.take(walk_limit(), rows_per_step, leaving);
    if (!n_lists) return true;
    if (n_walked_ >= budget) return false;
    walked_.resize(std::max<size_t>(walked_.size(), n_marked_ + rows_per_step * links_per_row));
    uint32_t* fresh = &walked_[n_marked_];
    // Most links lead to visited rows. A first pass that writes nothing drops them quickly.
    int64_t n_unseen = 0, count = 0;
    for (int list = 0; list < n_lists; ++list) {
      const uint32_t* links = cells_->links + leaving[list] * links_per_row;
      for (int i = 0; i < links_per_row; ++i) {
        const uint32_t position = fresh[n_unseen] = std::min(links[i], last);
        n_unseen += !has_bit(visited, position);
      }
    }
    for (int64_t i = 0; i < n_unseen; ++i) {
      const uint32_t position = fresh[count] = fresh[i];
      const bool is_fresh = !has_bit(visited, position) & (!live || has_bit(live, position));
      visited[position / 64] |= uint64_t{is_fresh} << position % 64;
      count += is_fresh;
    }
    n_marked_ += count;
    n_walked_ += count;
    consider(fresh, count, eligible_.allowed);
  }
}

void CellSearch::explore(const Cells& cells, Eligible eligible, const Effort& effort, int64_t k,
                         float limit, uint32_t own) {
  start(cells, eligible, own);
  contenders.reset(k, limit, effort.z);
  walk_margin_ = effort.walk_margin;
  is_walking_ = effort.walk_budget > 0 && cells.links;
  if (effort.n_seeds == every_hit) return scan(0, cells.size);
  if (effort.is_fixed()) {
    return for_each_fixed_cell(cells.centres, query, effort, limit,
                               [&](uint32_t cell) { scan_cell(cell); });
  }

  if (is_walking_ && effort.n_seeds == from_itself) {
    if (own >= cells.size) refuse_damage();
    frontier_.add(0, own);
    walk(effort.walk_budget);
    is_walking_ = false;
    if (contenders.kth() == no_key) scan(0, cells.size);
    return;
  }

  float reference = query.distance_from(query.cell());
  for (; n_scanned_ < effort.n_seeds && query.has_cell(); query.skip_cell()) {
    reference = query.distance_from(query.cell());
    scan_cell(query.cell());
  }
  const auto walk_on = [&] {
    if (!is_walking_ || walk(effort.walk_budget)) return true;
    is_walking_ = false;
    scan(0, cells.size);
    return false;
  };
  for (;; query.skip_cell()) {
    if (!walk_on()) return;
    if (!query.has_cell()) return;
    if (query.distance_from(query.cell()) - reference > effort.reach(contenders.bound())) break;
    scan_cell(query.cell());
  }
  for (uint32_t cell = 0, count = cells.centres.count; cell < count; ++cell) {
    const float mean_key = cells.centres.mean_key(cell, query.distance_from(cell));
    if (mean_key <= contenders.bound() * (1 + effort.walk_margin)) scan_cell(cell);
  }
  walk_on();
}

}  // namespace bitfold::search
