// Where an effort fixes the cells to scan, a batch of queries scans them together. Each query ends
// with the contenders that it would have had alone.
#include "search/batch_scan.h"
#include "search/searcher.h"

namespace bitfold::search {
namespace {

// A query with more is among a crowd. Measuring will take most of its time, so it goes alone.
constexpr int64_t most_contenders = 8192;

}  // namespace

std::vector<ScannedAhead> Searcher::scan_ahead(Context& context, size_t part_number,
                                               const Queries& queries, int64_t begin, int64_t end,
                                               const Request& request) const {
  const Part& part = parts_[part_number];
  const Cells& cells = *part.cells;
  const Effort& effort = request.efforts[part_number];
  std::vector<ScannedAhead> scanned(end - begin);
  std::vector<ScannedAhead*> added;
  BatchScan batch(cells, or_null(allowed_positions_[part_number]));
  Query query;
  PlacedQuery placed;
  for (int64_t q = begin; q < end; ++q) {
    query.load(queries.rows, queries.row(q));
    if (all_tie(query) || !placed.place(cells.frame, cells.centres, query)) continue;
    placed.skip_empty_cells(cells, or_null(live_positions_[part_number]));
    const float limit = cells.frame.key_of(query, request.limit);
    ScannedAhead& own = *added.emplace_back(&scanned[q - begin]);
    own.nearest_centre = placed.distance_from(placed.cell());
    own.contenders.reset(request.k, limit, effort.z);
    batch.add(placed, part.position_of(queries.are_stored ? queries.row(q) : no_row));
    for_each_fixed_cell(cells.centres, placed, effort, limit,
                        [&](uint32_t cell) { batch.ask(cell, placed.distance_from(cell)); });
  }
  batch.scan_all(context, [&](int64_t number, const Estimates& rows) {
    ScannedAhead& own = *added[number];
    own.contenders.offer(rows, nullptr);
    own.n_scanned += rows.count;
    if (own.contenders.size() < most_contenders) return true;
    own.contenders.thin();
    if (own.contenders.size() < most_contenders / 2) return true;
    own = {};
    return false;
  });
  return scanned;
}

}  // namespace bitfold::search
