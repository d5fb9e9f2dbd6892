// A draft links each row to the nearest row of each cell around it. A walk of the draft then finds
// its true neighbours, of which it keeps those that lead in different directions. The few that lie
// in far cells matter most, and a draft of the nearest rows alone would not lead to them.
//
// A row's links depend on the finished draft alone, and so not on the threads.
#include "search/links.h"

#include <algorithm>
#include <vector>

#include "search/batch_scan.h"
#include "search/cell_search.h"

namespace bitfold::search {
namespace {

// On sentence embeddings, less of these lost recall, and more gained little for the longer build.
constexpr int64_t draft_cells = 14, draft_links_at_home = 4, n_candidates = 36;
// The other places are for links back.
constexpr int64_t most_own_links = 24, most_ways_out = 2;
// A candidate is dropped if a kept one is nearer to it than the row is, by this ratio of squares.
constexpr double pruning_ratio = 1.1;
// A row is far if it is this much farther than every candidate, by the same measure.
constexpr float far_ratio = 2;

// One thread's.
class Linker {
 public:
  Linker(Context& context, const Cells& cells, const Rows& rows, int64_t first_row)
      : context_(context), cells_(cells), rows_(rows), first_row_(first_row) {}

  // These write the lists of the positions from `begin` up to `end`.
  void write_drafts(int64_t begin, int64_t end, uint32_t* links) {
    BatchScan batch(cells_, nullptr);
    std::vector<std::pair<int64_t, int64_t>> homes;
    std::vector<uint32_t*> ends;
    for (int64_t position = begin; position < end; ++position) {
      PlacedQuery& placed = place(position);
      batch.add(placed, position);
      homes.push_back(cells_.positions_in(placed.cell()));
      for (int i = 0; i < draft_cells && placed.has_cell(); ++i, placed.skip_cell()) {
        batch.ask(placed.cell(), placed.distance_from(placed.cell()));
      }
      ends.push_back(links + position * links_per_row);
      std::fill_n(ends.back(), links_per_row, position);
    }
    Contenders& best = search_.contenders;
    batch.scan_pieces(context_, begin / BatchScan::most_queries,
                      [&](int64_t i, const Estimates& rows) {
                        const bool is_home =
                            homes[i].first <= *rows.positions && *rows.positions < homes[i].second;
                        best.reset(is_home ? draft_links_at_home : 1, no_key, 0);
                        best.offer(rows, nullptr);
                        best.keep_best();
                        for (int64_t j = 0; j < best.size(); ++j) *ends[i]++ = best.position(j);
                        return true;
                      });
  }

  void write_pruned(int64_t begin, int64_t end, uint32_t* links) {
    for (int64_t position = begin; position < end; ++position) {
      find_near(position);
      uint32_t* list = links + position * links_per_row;
      std::fill_n(list, links_per_row, position);
      // These go first, which makes them the likeliest to get a link back.
      list += write_ways_out(position, list);
      prune();
      for (const auto& near : near_) *list++ = near.second;
    }
  }

 private:
  int64_t row_at(uint32_t position) const { return first_row_ + cells_.rows[position]; }

  PlacedQuery& place(uint32_t position) {
    query_.load(rows_, row_at(position));
    search_.query.place_row(cells_.frame, cells_.centres, query_);
    return search_.query;
  }

  void find_near(uint32_t position) {
    place(position);
    const Effort briefly{from_itself, 0, 0, links_per_row * n_candidates, 0};
    search_.explore(cells_, {}, briefly, n_candidates, no_key, position);
    Contenders& best = search_.contenders;
    best.keep_best();
    near_.clear();
    for (int64_t i = 0; i < best.size(); ++i) near_.emplace_back(0, best.position(i));
  }

  // A tight cluster holds all the neighbours of its rows, so no walk would lead into it. Each such
  // row keeps some of the draft's links to far rows. Call this after `find_near`.
  int write_ways_out(uint32_t position, uint32_t* list) {
    const uint32_t* draft = cells_.links + position * links_per_row;
    float keys[links_per_row + overrun], errors[links_per_row + overrun];
    code_kernels().estimate(search_.query.estimator(cells_.records), draft, links_per_row, keys,
                            errors);
    uint32_t far[links_per_row], count = 0;
    for (int i = 0; i < links_per_row; ++i) {
      far[count] = draft[i];
      count += draft[i] != position && keys[i] > far_ratio * search_.contenders.kth();
    }
    const int n_kept = std::min<int>(count, most_ways_out);
    for (int i = 0; i < n_kept; ++i) list[i] = far[(position + i * count / n_kept) % count];
    return n_kept;
  }

  void prune() {
    measure_near(0);
    for (size_t i = 0; i < near_.size(); ++i) near_[i].first = squares_[i];
    std::sort(near_.begin(), near_.end());
    for (size_t n_kept = 1; n_kept < std::min<size_t>(near_.size(), most_own_links); ++n_kept) {
      query_.load(rows_, row_at(near_[n_kept - 1].second));
      query_.expect_cached_rows();
      measure_near(n_kept);
      size_t n_left = n_kept;
      for (size_t i = n_kept; i < near_.size(); ++i) {
        if (pruning_ratio * squares_[i - n_kept] > near_[i].first) near_[n_left++] = near_[i];
      }
      near_.resize(n_left);
    }
    near_.resize(std::min<size_t>(near_.size(), most_own_links));
  }

  // From the query to the near rows from `first` on. 1 - cosine is a square already.
  void measure_near(size_t first) {
    chosen_.clear();
    for (size_t i = first; i < near_.size(); ++i) chosen_.push_back(row_at(near_[i].second));
    squares_.resize(chosen_.size());
    query_.measure(cells_.frame.metric, rows_, chosen_.data(), chosen_.size(), squares_.data());
    if (cells_.frame.metric != Metric::euclidean) return;
    for (double& distance : squares_) distance *= distance;
  }

  Context& context_;
  const Cells& cells_;
  const Rows& rows_;
  int64_t first_row_;
  Query query_;
  CellSearch search_;
  std::vector<std::pair<double, uint32_t>> near_;
  std::vector<int64_t> chosen_;
  std::vector<double> squares_;
};

// Adds each row to the lists of the rows in its own, while they have room. Nearer ones go first,
// so that even a row that no other would choose can be reached.
void add_links_back(Context& context, int64_t n, uint32_t* links) {
  std::vector<uint8_t> n_own(n), counts(n);
  for (int64_t row = 0; row < n; ++row) {
    const uint32_t* list = links + row * links_per_row;
    counts[row] = n_own[row] = std::find(list, list + links_per_row, row) - list;
  }
  for (int rank = 0; rank < most_own_links + most_ways_out; ++rank) {
    for (int64_t row = 0; row < n; ++row) {
      if (row % 65536 == 0) context.checkpoint();
      if (rank >= n_own[row]) continue;
      const uint32_t other = links[row * links_per_row + rank];
      if (counts[other] == links_per_row) continue;
      uint32_t* list = links + other * links_per_row;
      int n_equal = 0;
      for (int i = 0; i < links_per_row; ++i) n_equal += list[i] == uint32_t(row);
      if (!n_equal) list[counts[other]++] = row;
    }
  }
}

}  // namespace

void link(Context& context, const Cells& cells, const Rows& rows, int64_t first_row,
          uint32_t* links) {
  std::vector<Linker> linkers;
  const int n_workers = context.workers_for(10e3 * cells.size);
  for (int i = 0; i < n_workers; ++i) linkers.emplace_back(context, cells, rows, first_row);
  const auto write = cells.links ? &Linker::write_pruned : &Linker::write_drafts;
  parallel_ranges(
      context, cells.size, BatchScan::most_queries, n_workers,
      [&](int64_t begin, int64_t end, int worker) { (linkers[worker].*write)(begin, end, links); });
  add_links_back(context, cells.size, links);
}

}  // namespace bitfold::search
