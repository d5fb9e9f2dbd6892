// One query's search of some cells: scan the nearest, and walk the links from the best rows.
//
// Every rule compares with the key of the k-th hit so far. So a query gets the work that it needs:
// little if it has close neighbours, and up to a scan of everything if it is unlike the rows.
#pragma once

#include <cmath>
#include <vector>

#include "search/contenders.h"
#include "search/frontier.h"
#include "search/placed_query.h"

namespace bitfold::search {

constexpr int64_t from_itself = -1;

struct Effort {
  // The nearest cells are scanned until they have given this many rows. The last is the reference.
  // It is at least k, or 0 for a search within a limit. `every_hit` scans all the cells, and
  // `from_itself` none: a stored row then walks from where it is, as far as the budget goes.
  int64_t n_seeds;
  // A row within d of the query can only be in a cell whose centre is at most 2 d farther than the
  // nearest. Cells are scanned up to this share of that distance beyond the reference.
  float cell_margin;
  // The walk follows the links of every row whose key is within this share beyond the k-th.
  float walk_margin;
  // The most rows that it visits; 0 for no walk. If they do not suffice, every cell is scanned.
  int64_t walk_budget;
  // A row is measured unless its estimate is this many deviations too far.
  float z;

  // Whether the cells to scan do not depend on what is found in them.
  bool is_fixed() const { return n_seeds == every_hit || !n_seeds; }
  // How much farther than the reference a cell may be, for hits up to this key.
  float reach(float key) const { return 2 * cell_margin * std::sqrt(std::max(key, 0.0f)); }
};

// Visits the cells that a fixed effort scans for hits up to `limit`.
template <typename Visit>
void for_each_fixed_cell(const Centres& centres, const PlacedQuery& query, const Effort& effort,
                         float limit, Visit&& visit) {
  // A margin is measured on steps that mostly go sideways. Rows far outside a tight cell may lie on
  // a line from it, as drifting copies do, and a whole step then counts toward that centre.
  const auto head_on = [&](uint32_t cell) {
    const float square = query.distance_from(cell) * query.distance_from(cell);
    const float outside = std::max(0.0f, 1 - centres.own_keys[cell] / (square + 1e-37f));
    return outside * outside * outside;
  };
  const float nearest = query.distance_from(query.cell()), from_nearest = head_on(query.cell());
  const float reach = effort.n_seeds == every_hit ? no_limit : effort.reach(limit);
  const float step = std::sqrt(std::max(limit, 0.0f));
  for (uint32_t cell = 0; cell < centres.count; ++cell) {
    const float distance = query.distance_from(cell), gap = distance - nearest;
    if (gap <= reach || centres.mean_key(cell, distance) <= limit ||
        gap <= step * (from_nearest + head_on(cell))) {
      visit(cell);
    }
  }
}

// Sets of positions, or null for all.
struct Eligible {
  const uint64_t* allowed;  // may be hits
  const uint64_t* live;     // may be walked through
};

class CellSearch {
 public:
  PlacedQuery query;
  Contenders contenders;

  // Lists the contenders for the k nearest, of those with keys up to `limit`. `own` is a position
  // to pass over, or no_position.
  void explore(const Cells& cells, Eligible eligible, const Effort& effort, int64_t k, float limit,
               uint32_t own);

  // The rows that were estimated in cells, and on the walk.
  int64_t n_scanned() const { return n_scanned_; }
  int64_t n_walked() const { return n_walked_; }

 private:
  void start(const Cells& cells, Eligible eligible, uint32_t own);
  void scan_cell(uint32_t cell);
  void scan(int64_t begin, int64_t end);
  // Returns false if it ran out of its budget.
  bool walk(int64_t budget);
  void consider(const uint32_t* positions, int64_t count, const uint64_t* allowed);
  float walk_limit() const {
    return std::max(contenders.kth(), contenders.bound() * (1 + walk_margin_));
  }

  const CodeKernels* kernels_ = nullptr;
  const Cells* cells_ = nullptr;
  Eligible eligible_{};
  Estimator estimator_{};
  int64_t n_scanned_ = 0, n_walked_ = 0;
  float walk_margin_ = 0;
  bool is_walking_ = false;
  Frontier frontier_;

  std::vector<uint64_t> visited_;
  std::vector<uint32_t> walked_;  // with `scanned_`, where `visited_` has to be cleared
  std::vector<std::pair<int64_t, int64_t>> scanned_;
  int64_t n_marked_ = 0;
};

}  // namespace bitfold::search
