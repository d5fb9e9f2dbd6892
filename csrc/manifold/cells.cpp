#include "manifold/cells.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "manifold/kernels.h"

namespace bitfold::manifold {
namespace {

constexpr int64_t tile_rows = 4 * block_rows;
// Long tasks share more cells among their queries, and short ones hear Ctrl-C sooner.
constexpr double task_nanoseconds = 3e7;

// The answers of a few queries, as squared distances.
struct Answers {
  Matrix<float> squares;
  Matrix<int64_t> rows;

  Nearest of(int64_t query) const { return {squares.row(query), rows.row(query), rows.cols}; }
  void clear() const {
    std::fill_n(squares.data, rows.rows * rows.cols, INFINITY);
    std::fill_n(rows.data, rows.rows * rows.cols, 0);
  }
};

// Each tile of points serves all the queries while it is in the cache.
void scan_all(const float* points, int64_t n_points, Matrix<const float> queries, Answers answers) {
  const auto scan = kernels().scan;
  answers.clear();
  std::vector<Query> all(queries.rows);
  for (int64_t q = 0; q < queries.rows; ++q) all[q] = {queries.row(q), answers.of(q)};
  for (int64_t first = 0; first < n_points; first += tile_rows) {
    scan(points, queries.cols, first, lesser(first + tile_rows, n_points), all.data(),
         queries.rows);
  }
}

void scan_nearest_cells(Cells cells, int64_t n_probes, Matrix<const float> queries,
                        Answers answers) {
  std::vector<float> squares(queries.rows * n_probes);
  std::vector<int64_t> probed(squares.size());
  const Answers probes{{squares.data(), queries.rows, n_probes, n_probes},
                       {probed.data(), queries.rows, n_probes, n_probes}};
  scan_all(cells.centres, cells.n_cells, queries, probes);

  // Each query starts with its nearest cell, which leaves few points to accept from the others.
  // After that, a cell serves all its queries while it is in the cache.
  std::vector<std::pair<int32_t, int32_t>> visits(probed.size());
  for (int64_t i = 0; i < queries.rows * n_probes; ++i) {
    visits[i] = {probed[i] + (i % n_probes ? cells.n_cells : 0), i / n_probes};
  }
  std::sort(visits.begin(), visits.end());
  const auto scan = kernels().scan;
  answers.clear();
  std::vector<Query> visitors;
  for (size_t i = 0; i < visits.size(); ++i) {
    const auto [turn, q] = visits[i];
    visitors.push_back({queries.row(q), answers.of(q)});
    if (i + 1 < visits.size() && visits[i + 1].first == turn) continue;
    const int64_t* bounds = cells.offsets + turn % cells.n_cells;
    scan(cells.points, queries.cols, bounds[0], bounds[1], visitors.data(), visitors.size());
    visitors.clear();
  }
}

}  // namespace

void search_cells(Context& context, Cells cells, int64_t n_probes, Matrix<const float> queries,
                  Matrix<float> distances, Matrix<int64_t> rows) {
  const int64_t n_points = cells.offsets[cells.n_cells];
  const int64_t n_scanned = cells.n_cells + n_points * n_probes / cells.n_cells;
  const double query_nanoseconds = 0.1 * n_scanned * queries.cols;
  const int n_workers = context.workers_for(queries.rows * query_nanoseconds);
  const int64_t grain =
      1 + lesser<int64_t>(queries.rows / n_workers, task_nanoseconds / query_nanoseconds);
  parallel_ranges(context, queries.rows, grain, n_workers, [&](int64_t begin, int64_t end, int) {
    const Matrix<const float> some = queries.slice(begin, end - begin);
    const Answers answers{distances.slice(begin, some.rows), rows.slice(begin, some.rows)};
    if (n_probes == cells.n_cells) {
      scan_all(cells.points, n_points, some, answers);
    } else {
      scan_nearest_cells(cells, n_probes, some, answers);
    }
    std::transform(distances.row(begin), distances.row(end), distances.row(begin),
                   [](float square) { return std::sqrt(square); });
  });
}

}  // namespace bitfold::manifold
