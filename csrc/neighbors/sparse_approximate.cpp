// Approximate search among sparse rows. Impact lists name candidates, which are measured in full.
// A sample of the queries, searched exactly, tells how many terms and candidates reach the recall.
#include <optional>

#include "neighbors/impact_lists.h"
#include "neighbors/sparse_pairs.h"

namespace bitfold::neighbors {
namespace {

// The recall of a sample this large has a standard error below 0.01.
constexpr int64_t n_sampled = 400;
constexpr double sample_recall = 0.97;

// Rough nanoseconds to index an entry, to read a term, to measure a candidate, and for the rest of
// a query.
constexpr double index_time = 30, term_time = 3;
double candidate_time(double row_size) { return 60 + row_size; }
double query_time(double row_size, int64_t k) { return 40 * row_size + 300 * k; }

struct Effort {
  int64_t n_terms, n_candidates;
};

// One thread's part of the search.
template <typename T>
class Prober {
 public:
  Prober(const SparsePairs<T>& pairs, const ImpactLists& lists, const Rows& shortest)
      : reader(lists), pairs_(pairs), shortest_(shortest), query_(pairs) {}

  // Calls visit(position, product, rank) for the query's candidates. The shortest rows come first,
  // at rank 0, since they are the nearest of those that share no column with it.
  template <typename Visit>
  void probe(int64_t query, Effort effort, Visit&& visit) {
    const Csr<T>& base = pairs_.join.base;
    const int32_t row = pairs_.join.query_rows[query];
    const Rows& found =
        reader.candidates(pairs_.join.queries, row, effort.n_terms, effort.n_candidates);
    query_.load(query);

    spans_.resize(shortest_.size() + found.size());
    Span* span = spans_.data();
    for (const Rows* positions : {&shortest_, &found}) {
      for (const int32_t position : *positions) {
        const int64_t* bounds = base.offsets + pairs_.join.base_rows[position];
        *span++ = {bounds[0], bounds[1], position};
      }
    }
    for (int64_t i = 0; i < std::min(lookahead, length(spans_)); ++i) prefetch(spans_[i]);
    for (int64_t i = 0; i < length(spans_); ++i) {
      if (i + lookahead < length(spans_)) prefetch(spans_[i + lookahead]);
      const int32_t position = spans_[i].position;
      const int64_t rank = std::max<int64_t>(0, i + 1 - length(shortest_));
      if (rank > 0 && std::binary_search(shortest_.begin(), shortest_.end(), position)) continue;
      if (!pairs_.join.self || position != query)
        visit(position, query_.product(spans_[i].begin, spans_[i].end), rank);
    }
  }

  ImpactLists::Reader reader;

 private:
  static constexpr int64_t lookahead = 4;
  struct Span {
    int64_t begin, end;
    int32_t position;
  };

  // GCC drops the call of a function that only prefetches, unless it is inlined.
  BITFOLD_INLINE void prefetch(Span span) const {
    const Csr<T>& base = pairs_.join.base;
    for (int64_t i = span.begin; i < span.end + 15; i += 16) {
      __builtin_prefetch(base.columns + i);
      __builtin_prefetch(base.values + i);
    }
    __builtin_prefetch(&pairs_.base_norms[span.position]);
    if (pairs_.join.self) __builtin_prefetch(&pairs_.limits[span.position]);
  }

  const SparsePairs<T>& pairs_;
  const Rows& shortest_;
  DenseQuery<T> query_;
  std::vector<Span> spans_;
};

template <typename T>
class ApproximateSearch {
 public:
  ApproximateSearch(Context& context, const Join<Csr<T>>& join, Nearest<T>& nearest, int workers)
      : context_(context),
        pairs_(join, nearest),
        k_(nearest.k()),
        lists_(context, join.base, join.base_rows),
        shortest_(all_rows(length(join.base_rows))),
        probers_(workers) {
    const std::vector<double>& norms = pairs_.base_norms;
    const auto last = shortest_.begin() + k_ + join.self;
    std::partial_sort(shortest_.begin(), last, shortest_.end(), [&](int32_t a, int32_t b) {
      return std::pair(norms[a], a) < std::pair(norms[b], b);
    });
    shortest_.erase(last, shortest_.end());
    std::sort(shortest_.begin(), shortest_.end());
  }

  // The quickest effort that reaches the recall, if a query then takes less than `time_allowed`.
  std::optional<Effort> calibrate(uint64_t seed, double time_allowed) {
    const Join<Csr<T>>& join = pairs_.join;
    Random random(seed);
    const Rows sample = sample_below(length(join.query_rows), n_sampled, random);
    const std::vector<T> reaches = true_reaches(sample);
    const double row_size = join.base.offsets[join.base.rows] / static_cast<double>(join.base.rows);
    const double each = candidate_time(row_size);
    time_allowed -= query_time(row_size, k_);
    std::optional<Effort> best;
    for (int64_t n_terms = 32 * k_;; n_terms += n_terms / 2) {
      const int64_t affordable = (time_allowed - term_time * n_terms) / each;
      if (affordable < k_) return best;
      // Candidates are tried up to twice the terms' cost. Past that, more terms are cheaper.
      const Effort tried = {n_terms,
                            std::min<int64_t>(affordable, 2 * k_ + 2 * term_time * n_terms / each)};
      const auto [n_read, n_needed] = try_on_sample(sample, reaches, tried);
      const double time = term_time * n_read + each * n_needed;
      if (time < time_allowed) {
        best = {n_terms, std::max<int64_t>(n_needed, 1)};
        time_allowed = time;
      }
    }
  }

  void run(Effort effort) {
    each_query(length(pairs_.join.query_rows), [&](int64_t query, Prober<T>& prober) {
      double limit = pairs_.limits[query].load(std::memory_order_relaxed);
      prober.probe(query, effort, [&](int32_t position, double product, int64_t) {
        double row_limit = pairs_.limit_as_query(position);
        pairs_.offer(query, position, product, limit, row_limit);
      });
    });
  }

 private:
  template <typename Body>
  void each_query(int64_t n, Body&& body) {
    parallel_ranges(context_, n, 8, length(probers_), [&](int64_t begin, int64_t end, int worker) {
      if (!probers_[worker]) probers_[worker].emplace(pairs_, lists_, shortest_);
      for (int64_t i = begin; i < end; ++i) body(i, *probers_[worker]);
    });
  }

  // How far each sampled query's k-th neighbour truly is.
  std::vector<T> true_reaches(const Rows& sample) {
    const Join<Csr<T>>& join = pairs_.join;
    std::vector<int64_t> offsets = {0};
    std::vector<int32_t> columns;
    std::vector<T> values;
    for (const int32_t query : sample) {
      const int64_t* bounds = join.queries.offsets + join.query_rows[query];
      columns.insert(columns.end(), join.queries.columns + bounds[0],
                     join.queries.columns + bounds[1]);
      values.insert(values.end(), join.queries.values + bounds[0], join.queries.values + bounds[1]);
      offsets.push_back(length(columns));
    }
    const int64_t n = length(sample), k = k_ + join.self;
    const Csr<T> copies = {offsets.data(), columns.data(), values.data(), n, join.base.cols};
    Nearest<T> nearest(n, k, false, false);
    search_sparse<T>(context_, {join.base, join.base_rows, copies, all_rows(n), false}, nearest);
    std::vector<T> reaches;
    for (int64_t i = 0; i < n; ++i) reaches.push_back(nearest.settle(i)[k - 1].distance());
    return reaches;
  }

  // The mean number of terms read, and how many candidates reach the recall: INT32_MAX if too few.
  std::pair<double, int64_t> try_on_sample(const Rows& sample, const std::vector<T>& reaches,
                                           Effort effort) {
    std::vector<int32_t> ranks(length(sample) * k_, INT32_MAX);  // of each query's first k hits
    std::atomic<int64_t> n_read{0};
    each_query(length(sample), [&](int64_t i, Prober<T>& prober) {
      const double limit = pairs_.limit(reaches[i]);
      const double reach = reaches[i] * (1 + 64.0 * std::numeric_limits<double>::epsilon());
      int64_t n_hits = 0;
      prober.probe(sample[i], effort, [&](int32_t position, double product, int64_t rank) {
        if (n_hits == k_ || pairs_.lower_bound(sample[i], position, product) > limit) return;
        if (pairs_.distance(sample[i], position, product) <= reach) ranks[i * k_ + n_hits++] = rank;
      });
      n_read += prober.reader.n_terms_read();
    });
    const auto last_needed = ranks.begin() + static_cast<int64_t>(sample_recall * length(ranks));
    std::nth_element(ranks.begin(), last_needed, ranks.end());
    return {static_cast<double>(n_read) / length(sample), *last_needed};
  }

  Context& context_;
  SparsePairs<T> pairs_;
  int64_t k_;
  ImpactLists lists_;
  Rows shortest_;  // positions, ascending
  std::vector<std::optional<Prober<T>>> probers_;
};

}  // namespace

template <typename T>
bool search_impact_lists(Context& context, const Join<Csr<T>>& join, uint64_t seed,
                         Nearest<T>& nearest) {
  // Indexing and calibration are lost if the exact search wins after all, so they must be a small
  // share of it. Calibration costs about as much as searching the sample exactly eight times.
  const int64_t n_queries = length(join.query_rows);
  if (n_queries < 16 * n_sampled) return false;
  const double exact = sparse_search_time(join);
  const double indexing = index_time * join.base.offsets[join.base.rows];
  if (exact < 12 * indexing) return false;

  ApproximateSearch<T> search(context, join, nearest, context.workers_for(indexing));
  const std::optional<Effort> effort = search.calibrate(seed, exact / n_queries);
  if (effort) search.run(*effort);
  return effort.has_value();
}

template bool search_impact_lists(Context&, const Join<Csr<float>>&, uint64_t, Nearest<float>&);
template bool search_impact_lists(Context&, const Join<Csr<double>>&, uint64_t, Nearest<double>&);

}  // namespace bitfold::neighbors
