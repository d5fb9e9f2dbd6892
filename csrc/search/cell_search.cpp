#include "search/cell_search.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/bits.h"

namespace bitfold::search {
namespace {

constexpr int64_t batch = 256;        // rows that are estimated together
constexpr int64_t rows_per_step = 6;  // of the walk, so that their cache misses overlap
constexpr float no_key = 1e38f;

std::pair<int64_t, int64_t> positions_in(const Cells& cells, uint32_t cell) {
  const int64_t begin = cells.offsets[cell], end = cells.offsets[cell + 1];
  if (begin < 0 || end < begin || end > cells.size) refuse_damage();
  return {begin, end};
}

}  // namespace

CellSearch::Ranked::Ranked(float key, uint32_t position)
    : bits(uint64_t(ordered_bits(key)) << 32 | position) {}

float CellSearch::Ranked::key() const {
  const uint32_t high = bits >> 32;
  float key;
  std::memcpy(&key, &high, sizeof key);
  return key;
}

void CellSearch::start(const Cells& cells, Eligible eligible, int64_t k, float limit,
                       uint32_t own) {
  for (int64_t i = 0; i < n_marked_; ++i) visited_[walked_[i] / 64] = 0;
  for (const auto& [begin, end] : scanned_) {
    std::fill(visited_.data() + begin / 64, visited_.data() + divide_up(end, 64), 0);
  }
  n_marked_ = n_scanned_ = n_walked_ = 0;
  scanned_.clear(), contenders_.clear(), frontier_.clear();
  visited_.resize(std::max<size_t>(visited_.size(), divide_up(cells.size, 64)));
  if (own < cells.size) {
    scanned_.emplace_back(own, own + 1);
    set_bit(visited_.data(), own);
  }
  kernels_ = &code_kernels();
  cells_ = &cells;
  eligible_ = eligible;
  estimator_ = query.estimator(cells.records);
  k_ = k;
  if (k != every_hit) upper_bounds_.assign(k + overrun, no_key);
  kth_ = no_key;
  limit_ = limit;
}

void CellSearch::consider(const uint32_t* positions, int64_t count, const uint64_t* allowed) {
  float estimates[batch + overrun], errors[batch + overrun];
  uint32_t listed[batch];
  kernels_->estimate(estimator_, positions, count, estimates, errors);
  const auto for_each_within = [&](float z, float limit, const uint64_t* set, auto&& visit) {
    const int64_t n = kernels_->list_within(estimates, errors, count, z, limit, listed);
    for (int64_t i = 0; i < n; ++i) {
      if (!set || has_bit(set, positions[listed[i]])) visit(listed[i]);
    }
  };
  // The least estimates err low, so the k-th key is judged by a deviation more.
  const float above = std::min(z_, 1.0f);
  if (k_ != every_hit) {
    kth_ = std::max(0.0f, kernels_->keep_least(estimates, errors, count, above, positions, allowed,
                                               upper_bounds_.data(), k_));
  }
  for_each_within(-z_, bound(), allowed, [&](uint32_t i) {
    contenders_.emplace_back(estimates[i] - z_ * errors[i], positions[i]);
  });
  if (!is_walking_) return;
  for_each_within(0, walk_limit(), nullptr, [&](uint32_t i) {
    const uint32_t* links = cells_->links + positions[i] * links_per_row;
    __builtin_prefetch(links), __builtin_prefetch(links + links_per_row - 1);
    frontier_.add(estimates[i], positions[i]);
  });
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
  const auto [begin, end] = positions_in(*cells_, cell);
  scan(begin, end);
}

void CellSearch::skip_empty_cells(const Cells& cells, const uint64_t* live) {
  for (; query.has_cell(); query.skip_cell()) {
    const auto [begin, end] = positions_in(cells, query.cell());
    uint64_t any = 0;
    for_each_word(begin, end,
                  [&](int64_t word, uint64_t bits) { any |= live ? bits & live[word] : bits; });
    if (any) return;
  }
  refuse_damage();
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
  start(cells, eligible, k, limit, own);
  z_ = effort.z;
  walk_margin_ = effort.walk_margin;
  is_walking_ = effort.walk_budget > 0 && cells.links;
  if (effort.n_seeds == every_hit) return scan(0, cells.size);

  float reference = query.distance_from(query.cell());
  for (; n_scanned_ < effort.n_seeds && query.has_cell(); query.skip_cell()) {
    reference = query.distance_from(query.cell());
    scan_cell(query.cell());
  }
  for (;; query.skip_cell()) {
    if (is_walking_ && !walk(effort.walk_budget)) {
      is_walking_ = false;
      return scan(0, cells.size);
    }
    if (!query.has_cell()) return;
    const float beyond = query.distance_from(query.cell()) - reference;
    if (beyond > 2 * effort.cell_margin * std::sqrt(std::max(bound(), 0.0f))) return;
    scan_cell(query.cell());
  }
}

void CellSearch::explore_briefly(const Cells& cells, int64_t n_rows, int64_t k, uint32_t own) {
  start(cells, {}, k, no_key, own);
  z_ = walk_margin_ = 0;
  is_walking_ = cells.links;
  // A cell of copies may have any size, so a row starts among those beside it.
  const int64_t begin = std::clamp<int64_t>(own - n_rows / 4, 0, own);
  scan(begin, std::min(cells.size, begin + n_rows / 2));
  for (; n_scanned_ < n_rows && query.has_cell(); query.skip_cell()) {
    const int64_t first = cells.offsets[query.cell()];
    scan(first, std::min(cells.offsets[query.cell() + 1], first + n_rows));
  }
  if (is_walking_) walk(links_per_row * k);
}

const std::vector<CellSearch::Ranked>& CellSearch::best() {
  const auto end = contenders_.begin() + std::min<int64_t>(k_, contenders_.size());
  std::nth_element(contenders_.begin(), end, contenders_.end());
  contenders_.erase(end, contenders_.end());
  std::sort(contenders_.begin(), contenders_.end());
  return contenders_;
}

void CellSearch::measure(const Query& asked, const Rows& rows, int64_t first_row, int64_t n_rows,
                         Hits& hits) {
  float limit = bound();
  int64_t count = 0;
  for (const Ranked contender : contenders_) {
    contenders_[count] = contender;
    count += contender.key() <= limit;
  }
  for (int64_t i = 0; i < count; ++i) __builtin_prefetch(cells_->rows + contenders_[i].position());
  std::sort(contenders_.begin(), contenders_.begin() + count);
  // The first k are measured in any case. After them the bound falls, so steps are short.
  for (int64_t next = 0, step = std::min(hits.k(), batch); next < count;) {
    int64_t chosen[batch], n = 0;
    for (; n < step && next < count && contenders_[next].key() <= limit; ++n, ++next) {
      const uint32_t row = cells_->rows[contenders_[next].position()];
      if (row >= n_rows) refuse_damage();
      chosen[n] = first_row + row;
    }
    hits.measure(asked, cells_->frame.metric, rows, chosen, n);
    const bool are_copies =
        hits.is_full() && hits.bound() == 0 && cells_->frame.metric != Metric::dot;
    if (n < step || are_copies) return;
    limit = std::min(limit, cells_->frame.key_of(asked, hits.bound()));
    step = std::clamp<int64_t>(next / 4, 4, batch);
  }
}

}  // namespace bitfold::search
