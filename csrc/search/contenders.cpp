#include "search/contenders.h"

#include <algorithm>

#include "core/bits.h"

namespace bitfold::search {

void Contenders::reset(int64_t k, float limit, float z) {
  k_ = k, limit_ = limit, z_ = z, kth_ = no_key;
  if (k != every_hit) upper_bounds_.assign(k + overrun, no_key);
  ranked_.clear();
}

void Contenders::offer(const Estimates& rows, const uint64_t* allowed) {
  const CodeKernels& kernels = code_kernels();
  if (k_ != every_hit) {
    // The least estimates err low, so the k-th key is judged by a deviation more.
    kth_ = std::max(
        0.0f, kernels.keep_least(rows, std::min(z_, 1.0f), allowed, upper_bounds_.data(), k_));
  }
  uint32_t listed[most_estimates];
  const int64_t n_listed = kernels.list_within(rows, -z_, bound(), listed);
  for (int64_t j = 0; j < n_listed; ++j) {
    const uint32_t i = listed[j];
    if (allowed && !has_bit(allowed, rows.positions[i])) continue;
    ranked_.emplace_back(rows.keys[i] - z_ * rows.errors[i], rows.positions[i]);
  }
}

void Contenders::thin() {
  const int32_t most = ordered_bits(bound());
  int64_t count = 0;
  for (const Ranked contender : ranked_) {
    ranked_[count] = contender;
    count += contender.key_bits() <= most;
  }
  ranked_.erase(ranked_.begin() + count, ranked_.end());
}

void Contenders::keep_best() {
  thin();
  if (size() <= k_) return;
  std::nth_element(ranked_.begin(), ranked_.begin() + k_, ranked_.end());
  ranked_.erase(ranked_.begin() + k_, ranked_.end());
}

void Contenders::measure(const Cells& cells, const Query& query, const Rows& rows,
                         int64_t first_row, int64_t n_rows, Hits& hits) {
  constexpr int64_t most = 256;
  const auto lower_limit = [&] {
    limit_ = std::min(bound(), cells.frame.key_of(query, hits.bound()));
  };
  lower_limit();
  thin();
  for (const Ranked contender : ranked_) __builtin_prefetch(cells.rows + contender.position());
  std::sort(ranked_.begin(), ranked_.end());
  // The first k are measured in any case. After them the bound falls, so steps are short.
  for (int64_t next = 0, step = std::min(hits.k(), most); next < size();) {
    int64_t chosen[most], n = 0;
    for (; n < step && next < size() && ranked_[next].key_bits() <= ordered_bits(limit_);
         ++n, ++next) {
      const uint32_t row = cells.rows[position(next)];
      if (row >= n_rows) refuse_damage();
      chosen[n] = first_row + row;
    }
    hits.measure(query, cells.frame.metric, rows, chosen, n);
    const bool are_copies =
        hits.is_full() && hits.bound() == 0 && cells.frame.metric != Metric::dot;
    if (n < step || are_copies) return;
    lower_limit();
    step = std::clamp<int64_t>(next / 4, 4, most);
  }
}

}  // namespace bitfold::search
