#include "neighbors/impact_lists.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "neighbors/ordering.h"

namespace bitfold::neighbors {
namespace {

// A list is read in stretches of at least this many entries, which pay for finding them.
constexpr int64_t min_stretch = 64;

// Maps the bits of floats to integers in falling order, and back.
uint32_t flipped(uint32_t bits) { return bits ^ (~(static_cast<int32_t>(bits) >> 31) & INT32_MAX); }

Ranked ranked(float value, uint32_t tag) {
  uint32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return Ranked{flipped(bits)} << 32 | tag;
}

float float_of(uint32_t bits) {
  float value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

uint32_t tag_of(Ranked entry) { return static_cast<uint32_t>(entry); }
float value_of(Ranked entry) { return float_of(flipped(entry >> 32)); }
float magnitude_of(Ranked entry) { return float_of(entry >> 32 ^ INT32_MAX); }

}  // namespace

template <typename T>
ImpactLists::ImpactLists(Context& context, const Csr<T>& base, const Rows& rows)
    : mean_(base.cols), priors_(rows.size()), offsets_(2 * base.cols + 2) {
  const auto each_entry = [&](auto&& visit) {
    for (int64_t position = 0; position < length(rows); ++position) {
      if (position % 1024 == 0) context.checkpoint();
      const int64_t end = base.offsets[rows[position] + 1];
      for (int64_t i = base.offsets[rows[position]]; i < end; ++i) {
        visit(position, base.columns[i], double{base.values[i]});
      }
    }
  };
  double largest = std::numeric_limits<double>::min();
  const double share = 1.0 / length(rows);
  const auto count = [&](auto&& add) {
    each_entry([&](int64_t, int32_t column, double value) {
      largest = std::max(largest, std::abs(value));
      mean_[column] += value * share;
      add(list_of(column, value));
    });
    scale_ = 1 / largest;
    for (double& mean : mean_) mean *= scale_;
  };
  counting_sort(offsets_, count, [&](auto&& place) {
    entries_.resize(offsets_.back());
    each_entry([&](int64_t position, int32_t column, double value) {
      const double scaled = value * scale_;
      priors_[position] += (mean_[column] - scaled / 2) * scaled;
      entries_[place(list_of(column, value))] = ranked(std::abs(scaled), position);
    });
  });
  const int workers = context.workers_for(20.0 * length(entries_));
  parallel_ranges(context, 2 * base.cols, 64, workers, [&](int64_t begin, int64_t end, int) {
    for (int64_t list = begin; list < end; ++list) {
      if (offsets_[list + 1] - offsets_[list] > 1 << 16) context.checkpoint();
      sort_values(entries_.data() + offsets_[list], entries_.data() + offsets_[list + 1]);
    }
  });
  for (int64_t i = 0; i < length(entries_); i += min_stretch)
    marks_.push_back(magnitude_of(entries_[i]));
}

ImpactLists::Reader::Reader(const ImpactLists& lists) : lists_(lists) {
  scores_.reserve(lists.priors_.size());
  for (const float prior : lists.priors_) scores_.push_back({0, prior});
}

template <typename T>
const Rows& ImpactLists::Reader::candidates(const Csr<T>& queries, int64_t query, int64_t n_terms,
                                            int64_t n_wanted) {
  constexpr double max_weight = 1e20;  // Sums stay finite.
  cursors_.clear();
  for (int64_t i = queries.offsets[query]; i < queries.offsets[query + 1]; ++i) {
    const int32_t column = queries.columns[i];
    const double weight = queries.values[i] * lists_.scale_ - lists_.mean_[column];
    const int64_t* bounds = &lists_.offsets_[list_of(column, weight)];
    const Ranked *begin = lists_.entries_.data() + bounds[0], *end = begin + bounds[1] - bounds[0];
    if (begin == end) continue;
    __builtin_prefetch(begin);
    cursors_.push_back(
        {begin, begin, end, static_cast<float>(std::min(std::abs(weight), max_weight))});
  }
  choose_terms(n_terms);
  add_terms();
  select(n_wanted);
  return candidates_;
}

// Moves on, time after time, in the list whose next term is about the largest. The entries that it
// passes are only prefetched, so it never waits for them.
void ImpactLists::Reader::choose_terms(int64_t n_terms) {
  heads_.clear();
  for (const Cursor& cursor : cursors_) {
    heads_.push_back(ranked(cursor.weight * magnitude_of(*cursor.begin), heads_.size()));
  }
  std::make_heap(heads_.begin(), heads_.end(), std::greater());
  for (n_read_ = 0; n_read_ < n_terms && !heads_.empty();) {
    std::pop_heap(heads_.begin(), heads_.end(), std::greater());
    const uint32_t list = tag_of(heads_.back());
    heads_.pop_back();
    Cursor& cursor = cursors_[list];
    const int64_t wanted = std::max<int64_t>(min_stretch, (cursor.next - cursor.begin) / 2);
    const int64_t stretch = std::min<int64_t>(wanted, cursor.end - cursor.next);
    for (int64_t i = 0; i < std::min(stretch, 2 * min_stretch); i += 8)
      __builtin_prefetch(cursor.next + i, 0, 2);
    n_read_ += stretch;
    cursor.next += stretch;
    if (cursor.next == cursor.end) continue;
    const float mark = lists_.marks_[(cursor.next - lists_.entries_.data()) / min_stretch];
    heads_.push_back(ranked(cursor.weight * mark, list));
    std::push_heap(heads_.begin(), heads_.end(), std::greater());
  }
}

void ImpactLists::Reader::add_terms() {
  Score* scores = scores_.data();
  for (const Cursor cursor : cursors_) {
    for (const Ranked* entry = cursor.begin; entry < cursor.next; ++entry) {
      scores[tag_of(*entry)].sum += cursor.weight * magnitude_of(*entry);
    }
  }
}

// Goes over the terms again, takes each sum at its first sight, and clears it.
void ImpactLists::Reader::select(int64_t n_wanted) {
  best_.resize(2 * n_wanted + min_stretch);
  Ranked *const first = best_.data(), *last = first;
  float bar = -std::numeric_limits<float>::infinity();
  const auto trim = [&] {
    if (last - first <= n_wanted) return;
    select_nth(first, first + n_wanted, last);
    last = first + n_wanted;
    bar = value_of(*last);
  };
  Score* scores = scores_.data();
  for (const Cursor& cursor : cursors_) {
    for (const Ranked* entry = cursor.begin; entry < cursor.next; entry += min_stretch) {
      const int64_t n = std::min<int64_t>(min_stretch, cursor.next - entry);
      // Apart from the second loop, the reads of the first overlap.
      Score seen[min_stretch];
      for (int64_t i = 0; i < n; ++i) {
        Score& score = scores[tag_of(entry[i])];
        seen[i] = score;
        score.sum = 0;
      }
      int32_t passed[min_stretch], n_passed = 0;
      for (int32_t i = 0; i < n; ++i) {
        passed[n_passed] = i;
        n_passed += (seen[i].sum + seen[i].prior > bar) & (seen[i].sum > 0);
      }
      std::for_each(passed, passed + n_passed, [&](int32_t i) {
        *last++ = ranked(seen[i].sum + seen[i].prior, tag_of(entry[i]));
      });
      if (last - first >= 2 * n_wanted) trim();
    }
  }
  trim();
  sort_values(first, last);
  candidates_.resize(last - first);
  std::transform(first, last, candidates_.begin(), tag_of);
}

#define BITFOLD_INSTANTIATE(T)                                             \
  template ImpactLists::ImpactLists(Context&, const Csr<T>&, const Rows&); \
  template const Rows& ImpactLists::Reader::candidates(const Csr<T>&, int64_t, int64_t, int64_t);
BITFOLD_INSTANTIATE(float)
BITFOLD_INSTANTIATE(double)

}  // namespace bitfold::neighbors
