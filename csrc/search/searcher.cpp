#include "search/searcher.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "core/hit_budget.h"
#include "search/batch_scan.h"

namespace bitfold::search {

namespace {

// Fewer queries do not pay for laying out the codes of a cell.
constexpr int64_t least_batch = 8;

// Kept between calls, since a single query takes less time than making one. A call takes it away,
// because a signal handler may search while another search is paused.
thread_local std::unique_ptr<Workspace> spare_workspace;

void write_hits(const std::vector<Hit>& hits, int64_t q, Matrix<float> distances,
                Matrix<int64_t> rows) {
  if (static_cast<int64_t>(hits.size()) < rows.cols) refuse_damage();
  for (int64_t i = 0; i < rows.cols; ++i) {
    distances.row(q)[i] = hits[i].distance;
    rows.row(q)[i] = hits[i].row;
  }
}

}  // namespace

double Searcher::cost_of_row() const {
  const double n_values = rows_.head.n_values + rows_.tail.n_values;
  return 5 + (rows_.is_sparse() ? 3 : 0.05) * n_values / std::max<int64_t>(rows_.size(), 1);
}

Searcher::Searcher(Metric metric, Rows rows, std::vector<Part> parts, const uint64_t* live,
                   RowChoice allowed)
    : metric_(metric), rows_(rows), parts_(std::move(parts)), allowed_(allowed) {
  for (const Part& part : parts_) {
    n_indexed_ = part.first_row + part.n_rows;
    counts_.push_back(count_chosen(allowed, part.first_row, n_indexed_));
    if (!part.cells) continue;
    const auto positions = [&](const RowChoice& choice) {
      const bool is_whole = count_chosen(choice, part.first_row, n_indexed_) == part.cells->size;
      return is_whole ? Set{} : positions_of(*part.cells, part.first_row, n_indexed_, choice);
    };
    allowed_positions_.push_back(positions(allowed));
    const bool is_filtered = allowed.rows || allowed.mask != live;
    live_positions_.push_back(is_filtered ? positions({nullptr, 0, live})
                                          : allowed_positions_.back());
  }
  if (allowed.rows && rows.is_sparse() && n_indexed_) listed_mask_ = mask_of(allowed, n_indexed_);
}

const uint64_t* Searcher::allowed_mask() const {
  return allowed_.rows ? listed_mask_.data() : allowed_.mask;
}

void Searcher::measure_each(Context& context, Workspace& workspace, int64_t begin, int64_t end,
                            int64_t own) const {
  constexpr int64_t step = 256;
  int64_t chosen[step], count = 0, n_steps = 0;
  Hits& hits = workspace.hits;
  const bool is_tied = all_tie(workspace.query);
  if (is_tied && hits.bound() < (metric_ == Metric::cosine)) return;
  for (int64_t first = begin; first < end && !(is_tied && hits.is_full()); first += 64 * step) {
    for_each_chosen(allowed_, first, std::min(end, first + 64 * step), [&](int64_t row) {
      chosen[count] = row;
      count += row != own;
      if (count < step) return;
      hits.measure(workspace.query, metric_, rows_, chosen, std::exchange(count, 0));
      if (++n_steps % 64 == 0) context.checkpoint();
    });
  }
  hits.measure(workspace.query, metric_, rows_, chosen, count);
}

void Searcher::search_cells(Context& context, Workspace& workspace, const Request& request,
                            int64_t own) const {
  const Query& query = workspace.query;
  if (all_tie(query)) return measure_each(context, workspace, 0, n_indexed_, own);
  workspace.searches.resize(std::max(workspace.searches.size(), parts_.size()));
  workspace.ahead.resize(parts_.size());
  workspace.order.clear();
  for (size_t i = 0; i < parts_.size(); ++i) {
    if (!counts_[i]) continue;
    const Part& part = parts_[i];
    const Cells& cells = *part.cells;
    PlacedQuery& placed = workspace.searches[i].query;
    if (workspace.ahead[i]) {
      workspace.order.emplace_back(*workspace.ahead[i]->nearest_centre / cells.frame.scale, i);
    } else if (placed.place(cells.frame, cells.centres, query)) {
      placed.skip_empty_cells(cells, or_null(live_positions_[i]));
      workspace.order.emplace_back(placed.distance_from(placed.cell()) / cells.frame.scale, i);
    } else {
      measure_each(context, workspace, part.first_row, part.first_row + part.n_rows, own);
    }
  }
  // The nearest part goes first, so that its hits spare the search of those that are far.
  std::sort(workspace.order.begin(), workspace.order.end());
  Hits& hits = workspace.hits;
  for (const auto& [distance, i] : workspace.order) {
    const Part& part = parts_[i];
    const Cells& cells = *part.cells;
    CellSearch& search = workspace.searches[i];
    ScannedAhead* ahead = workspace.ahead[i];
    if (!ahead) {
      const Effort& effort = request.efforts[i];
      search.explore(cells, {or_null(allowed_positions_[i]), or_null(live_positions_[i])}, effort,
                     request.k,
                     cells.frame.key_of(query, effort.n_seeds ? hits.bound() : hits.limit()),
                     part.position_of(own));
      workspace.work.n_walked += search.n_walked();
    }
    workspace.work.n_scanned += ahead ? ahead->n_scanned : search.n_scanned();
    (ahead ? ahead->contenders : search.contenders)
        .measure(cells, query, rows_, part.first_row, part.n_rows, hits);
  }
}

void Searcher::search(Context& context, Workspace& workspace, const Request& request,
                      int64_t own) const {
  workspace.hits.reset(request.k, request.limit);
  if (rows_.is_sparse()) {
    for (const Part& part : parts_) {
      workspace.work.n_scanned +=
          workspace.posting_search.run(*part.postings, part.first_row, part.n_rows, allowed_mask(),
                                       own, workspace.query, metric_, rows_, workspace.hits);
    }
  } else if (!parts_.empty()) {
    search_cells(context, workspace, request, own);
  }
  measure_each(context, workspace, n_indexed_, rows_.size(), own);
}

// Calls take(q, hits) for each query, from any thread.
template <typename Take>
Work Searcher::for_each_query(Context& context, const Queries& queries, const Request& request,
                              Take&& take) const {
  const int64_t n_measured = allowed_.rows ? allowed_.n_rows : rows_.size() - n_indexed_;
  const double each = (parts_.empty() ? 200 : 10e3) + n_measured * cost_of_row();
  const int n_workers = queries.count > 1 ? context.workers_for(each * queries.count) : 1;
  const int64_t share = divide_up(queries.count, n_workers);
  const auto is_fixed = [](const Effort& effort) { return effort.is_fixed(); };
  const bool is_batch =
      share >= least_batch && std::any_of(request.efforts.begin(), request.efforts.end(), is_fixed);
  const int64_t grain = is_batch
                            ? divide_up(share, divide_up(share, BatchScan::most_queries))
                            : std::clamp<int64_t>(std::min<double>(1e6 / each, share / 8), 1, 64);
  std::mutex mutex;
  Work total;
  parallel_ranges(context, queries.count, grain, n_workers, [&](int64_t begin, int64_t end, int) {
    std::unique_ptr<Workspace> workspace = std::move(spare_workspace);
    if (!workspace) workspace = std::make_unique<Workspace>();
    workspace->work = {};
    std::vector<std::vector<ScannedAhead>> ahead(is_batch ? parts_.size() : 0);
    for (size_t i = 0; i < ahead.size(); ++i) {
      if (!counts_[i] || !request.efforts[i].is_fixed()) continue;
      ahead[i] = scan_ahead(context, i, queries, begin, end, request);
    }
    for (int64_t q = begin; q < end; ++q) {
      if (q > begin) context.checkpoint();
      workspace->ahead.clear();
      for (auto& scanned : ahead) {
        const bool is_done = !scanned.empty() && scanned[q - begin].nearest_centre;
        workspace->ahead.push_back(is_done ? &scanned[q - begin] : nullptr);
      }
      // A threshold is a promise about each pair, so it is checked in double.
      workspace->query.load(queries.rows, queries.row(q), request.limit < no_limit);
      search(context, *workspace, request, queries.are_stored ? queries.row(q) : no_row);
      take(q, workspace->hits.sorted());
    }
    const std::lock_guard lock(mutex);
    total.n_scanned += workspace->work.n_scanned;
    total.n_walked += workspace->work.n_walked;
    spare_workspace = std::move(workspace);
  });
  return total;
}

Work Searcher::nearest(Context& context, const Queries& queries, const Request& request,
                       Matrix<float> distances, Matrix<int64_t> rows) const {
  return for_each_query(context, queries, request, [&](int64_t q, const std::vector<Hit>& hits) {
    write_hits(hits, q, distances, rows);
  });
}

int64_t Searcher::count_scanned(Context& context, const Queries& queries,
                                const Request& request) const {
  return for_each_query(context, queries, request, [](int64_t, const auto&) {}).n_scanned;
}

void Searcher::nearest_among(Context& context, const Queries& queries,
                             Matrix<const int64_t> candidates, bool precise,
                             Matrix<float> distances, Matrix<int64_t> rows) const {
  const int n_workers = context.workers_for(queries.count * candidates.cols * cost_of_row());
  parallel_ranges(context, queries.count, 16, n_workers, [&](int64_t begin, int64_t end, int) {
    Query query;
    Hits hits;
    for (int64_t q = begin; q < end; ++q) {
      query.load(queries.rows, queries.row(q), precise);
      hits.reset(rows.cols, no_limit);
      const int64_t* first = candidates.row(q);
      hits.measure(query, metric_, rows_, first,
                   std::find(first, first + candidates.cols, no_row) - first);
      write_hits(hits.sorted(), q, distances, rows);
      context.checkpoint();
    }
  });
}

RaggedHits<float> Searcher::within(Context& context, const Queries& queries, const Request& request,
                                   int64_t max_hits) const {
  HitBudget budget(max_hits, metric_ == Metric::cosine ? "min_similarity" : "radius");
  std::vector<std::vector<Hit>> lists(queries.count);
  for_each_query(context, queries, request, [&](int64_t q, const std::vector<Hit>& hits) {
    if (!hits.empty()) budget.spend(hits.size());
    lists[q] = hits;
  });
  RaggedHits<float> found{{0}, {}, {}};
  for (const std::vector<Hit>& list : lists)
    found.offsets.push_back(found.offsets.back() + list.size());
  found.distances.reserve(found.offsets.back()), found.rows.reserve(found.offsets.back());
  for (std::vector<Hit>& list : lists) {
    for (const Hit hit : std::exchange(list, {})) {
      found.distances.push_back(hit.distance);
      found.rows.push_back(hit.row);
    }
  }
  return found;
}

}  // namespace bitfold::search
