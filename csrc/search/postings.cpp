#include "search/postings.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/bits.h"

namespace bitfold::search {
namespace {

constexpr float untouched = -0.0f;

// A search by threshold reads the query's rarest columns, until they hold this many times the share
// of its squared length that a hit may lack. One time suffices; more leaves fewer rows to measure.
constexpr double threshold_margin = 3;

std::pair<int64_t, int64_t> entries_of(const Postings& postings, int64_t i) {
  const int64_t begin = postings.offsets[i], end = postings.offsets[i + 1];
  if (begin < 0 || end < begin || end > postings.n_entries) refuse_damage();
  return {begin, end};
}

// The least cosine that a row within `limit` of the query can have.
double least_cosine(Metric metric, double limit, double length) {
  if (metric == Metric::cosine) return 1 - limit;
  return metric == Metric::euclidean && limit < length ? std::sqrt(1 - std::pow(limit / length, 2))
                                                       : 0;
}

// The distance of a row with this cosine, less the rounding of the sum.
double distance_at(Metric metric, double cosine, double a, double b) {
  if (metric == Metric::cosine) return 1 - cosine;
  if (metric == Metric::dot) return -a * b * cosine;
  return std::sqrt(std::max(0.0, (a * a + b * b) * (1 - 1e-13) - 2 * a * b * cosine));
}

}  // namespace

FilteredPostings::FilteredPostings(const Postings& all, int64_t first_row, int64_t n_rows,
                                   const uint64_t* kept)
    : view(all), offsets_{0} {
  for (int64_t column = 0; column < all.n_columns; ++column) {
    const auto [begin, end] = entries_of(all, column);
    for (int64_t i = begin; i < end; ++i) {
      if (all.rows[i] >= n_rows || !has_bit(kept, first_row + all.rows[i])) continue;
      rows_.push_back(all.rows[i]);
      values_.push_back(all.values[i]);
    }
    offsets_.push_back(rows_.size());
  }
  view.offsets = offsets_.data(), view.rows = rows_.data(), view.values = values_.data();
  view.n_entries = rows_.size();
}

void PostingSearch::find_terms(const Postings& postings, const Query& query) {
  terms_.clear();
  const double length = std::sqrt(query.squared_length());
  const int32_t *first = postings.columns, *last = first + postings.n_columns;
  for (size_t i = 0; length > 0 && i < query.values().size(); ++i) {
    const int32_t* found = std::lower_bound(first, last, query.columns()[i]);
    const bool is_used = found != last && *found == query.columns()[i];
    const auto [begin, end] =
        is_used ? entries_of(postings, found - first) : std::pair<int64_t, int64_t>{};
    terms_.push_back({begin, end, query.values()[i] / length});
  }
}

int64_t PostingSearch::run(const Postings& postings, int64_t first_row, int64_t n_rows,
                           const uint64_t* allowed, int64_t own, const Query& query, Metric metric,
                           const Rows& rows, Hits& hits) {
  if (!std::exchange(is_clean_, false)) cosines_.clear();
  cosines_.resize(std::max<size_t>(cosines_.size(), n_rows), untouched);
  float* cosines = cosines_.data();
  find_terms(postings, query);
  const double length = std::sqrt(query.squared_length());
  const double rounding = (terms_.size() + 4) * 0x1p-23;
  const double needed = hits.limit() < no_limit ? least_cosine(metric, hits.limit(), length) : 0;

  double share = 1;  // of the query's squared length, in the columns that are read
  if (needed > 0) {
    std::stable_sort(terms_.begin(), terms_.end(),
                     [](Term a, Term b) { return a.end - a.begin < b.end - b.begin; });
    const double enough = threshold_margin * (1 - needed * needed) + rounding;
    size_t count = 0;
    for (share = 0; count < terms_.size() && share < enough; ++count) {
      share += std::pow(terms_[count].weight, 2);
    }
    terms_.resize(count);
  }
  const auto for_each_entry = [&](auto&& visit) {
    for (const Term term : terms_) {
      const float weight = term.weight;
      for (int64_t i = term.begin; i < term.end; ++i) {
        visit(std::min<int64_t>(postings.rows[i], n_rows - 1), weight * postings.values[i]);
      }
    }
  };
  const auto offer = [&](int64_t row, double most_cosine) {
    const int64_t at = first_row + row;
    if (at == own || (allowed && !has_bit(allowed, at))) return;
    if (hits.wants(distance_at(metric, most_cosine, length, postings.lengths[row]), at)) {
      hits.measure(query, metric, rows, &at, 1);
    }
  };
  for_each_entry([&](int64_t row, float product) { cosines[row] += product; });

  const auto is_touched = [](float cosine) { return cosine != 0 || !std::signbit(cosine); };
  if (needed > 0) {
    // The unread columns can add no more than the product of what is left of the two rows.
    const double unread = std::max(0.0, 1 - share);
    for_each_entry([&](int64_t row, float) {
      const float read = std::exchange(cosines[row], untouched);
      if (!is_touched(read)) return;
      const double gap = needed - read - rounding, least = std::max(0.0, std::abs(read) - rounding);
      const double most_squared = unread * std::max(0.0, 1 - least * least / share);
      if (gap > 0 && gap * gap > most_squared) return;
      offer(row, read + rounding + std::sqrt(most_squared));
    });
  } else {
    constexpr int64_t step = 32;
    for (int64_t first = 0; first < n_rows; first += step) {
      const int64_t n = std::min(step, n_rows - first);
      // Most runs hold no row with a chance, which a loop without branches shows.
      int n_chances = !hits.is_full();
      const double bound = hits.bound() + 1e-6 * std::abs(hits.bound()),
                   *own_lengths = postings.lengths + first;
      const float* some = cosines + first;
      if (metric == Metric::cosine) {
        const float least = 1 - bound - 2 * rounding;
        for (int64_t i = 0; i < n; ++i) n_chances += some[i] >= least;
      } else {
        const double of_length = metric == Metric::euclidean ? 1 - 1e-13 : 0;
        const double most =
            metric == Metric::euclidean ? bound * bound - of_length * length * length : 2 * bound;
        for (int64_t i = 0; i < n; ++i) {
          const double b = own_lengths[i];
          n_chances += b * (of_length * b - 2 * length * (some[i] + rounding)) <= most;
        }
      }
      for (int64_t i = 0; n_chances && i < n; ++i) {
        offer(first + i, is_touched(some[i]) ? some[i] + rounding : 0);
      }
    }
    std::fill_n(cosines, n_rows, untouched);
  }
  is_clean_ = true;
  int64_t n_read = 0;
  for (const Term term : terms_) n_read += term.end - term.begin;
  return n_read;
}

}  // namespace bitfold::search
