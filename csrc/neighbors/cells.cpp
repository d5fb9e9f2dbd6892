// Approximate search. The base is cut into k-means cells. A query scans its own cell, and then
// those whose centres are not much farther from it. How much farther is learned from the true
// neighbours of a sample of the queries, so hard data costs time, not recall.
#include <cmath>
#include <optional>

#include "neighbors/kmeans.h"
#include "neighbors/scanner.h"

namespace bitfold::neighbors {
namespace {

// The recall that is promised, and four standard errors or so of that of the least sample.
constexpr double least_recall = 0.95, sample_error = 0.025;
// The search is exact for one query in this many, which pays for itself in a smaller error.
constexpr int64_t queries_per_sample = 160;
// Past this share of the exact search's pairs, the exact search is as fast.
constexpr double max_share = 0.5;
// What choose_subspace is told to expect.
constexpr double typical_pairs_per_query = 8000;
constexpr double nanoseconds_per_pair = 0.25, nanoseconds_per_word = 0.0045;
constexpr int64_t visits_in_memory = 1 << 24;

// Sketches in the order of their cells.
struct Placed {
  Placed(Context& context, const Sketches& unordered, const Sketches& centres)
      : cells(assign(context, unordered, centres)),
        sketches(unordered.select(context, cells.members)),
        cell(sketches.size()) {
    for (int64_t c = 0; c < centres.size(); ++c)
      std::fill_n(cell.begin() + cells.offsets[c], cells.size(c), c);
  }

  Rows positions_by_row(int64_t n_rows) const {
    Rows positions(n_rows);
    for (int64_t i = 0; i < sketches.size(); ++i) positions[sketches.rows[i]] = i;
    return positions;
  }

  Groups cells;
  Sketches sketches;
  Rows cell;
};

template <typename T>
class CellSearch {
 public:
  CellSearch(Context& context, const DenseJoin<T>& join, const Sketcher<T>& sketcher,
             const Sketches& centres, const Placed& base, const Placed& queries,
             Nearest<T>& nearest)
      : context_(context),
        join_(join),
        sketcher_(sketcher),
        centres_(centres),
        centre_panel_(centres),
        base_(base),
        queries_(queries),
        nearest_(nearest),
        limits_(queries.sketches.size(), no_limit),
        query_side_{join.queries, &queries.sketches, &limits_},
        base_side_{join.base, &base.sketches, join.mirrored() ? &limits_ : nullptr},
        workers_(context.n_threads()) {
    const int64_t most = 4 * block_size(sketcher.width());
    for (int64_t cell = 0; cell < centres.size(); ++cell) {
      const int64_t begin = base.cells.offsets[cell], end = base.cells.offsets[cell + 1];
      if (begin == end) continue;
      const int64_t size =
          round_up(divide_up(end - begin, divide_up(end - begin, most)), strip_size);
      for (int64_t at = begin; at < end; at += size)
        blocks_.push_back({cell, at, std::min(at + size, end)});
    }
  }

  bool run(Random& random, double most_nanoseconds) {
    scan_own_cells();
    const int64_t n_queries = queries_.sketches.size();
    const int64_t least = std::clamp<int64_t>(4000 / nearest_.k(), 512, 2000),
                  n_samples = std::clamp(n_queries / queries_per_sample, least, 6 * least);
    const Rows sample = sample_below(n_queries, n_samples, random);
    tolerance_ = needed_tolerance(
        sample, least_recall + sample_error * std::sqrt(double(least) / n_samples));

    double pairs = 0, visits = 0;
    each_visit(sample.data(), length(sample), [&](int32_t cell, int32_t, bool) {
      pairs += base_.cells.size(cell);
      ++visits;
    });
    const double n_pairs = pairs / length(sample) * n_queries,
                 most_pairs = max_share * join_.n_pairs();
    const double each = nanoseconds_per_pair + nanoseconds_per_word * sketcher_.width();
    if (std::min(n_pairs, most_pairs) * each > most_nanoseconds) throw TooSlow{};
    if (n_pairs > most_pairs) return false;

    const int64_t batch = divide_up(visits_in_memory, visits / length(sample) + 1);
    const Rows positions = all_rows(n_queries);
    for (int64_t first = 0; first < n_queries; first += batch) {
      scan_other_cells(&positions[first], std::min(batch, n_queries - first));
    }
    return true;
  }

 private:
  struct Block {
    int64_t cell, begin, end;
  };

  template <typename Scan>
  void each_block(Scan&& scan) {
    std::vector<std::optional<Scanner<T>>> scanners(workers_);
    parallel_for(context_, length(blocks_), workers_, [&](int64_t task, int worker) {
      if (!scanners[worker]) scanners[worker].emplace(context_, sketcher_, nearest_);
      scan(blocks_[task], *scanners[worker]);
    });
  }

  void scan_own_cells() {
    each_block([&](const Block& block, Scanner<T>& scanner) {
      const std::vector<int64_t>& offsets = queries_.cells.offsets;
      scanner.hold(base_side_, block.begin, block.end);
      if (join_.mirrored()) scanner.scan_held();
      scanner.scan(query_side_, offsets[block.cell],
                   join_.mirrored() ? block.begin : offsets[block.cell + 1]);
    });
    scales_.resize(queries_.sketches.size());
    parallel_ranges(
        context_, length(scales_), 1024, workers_, [&](int64_t begin, int64_t end, int) {
          for (int64_t i = begin; i < end; ++i) {
            const T reach = nearest_.settle(queries_.sketches.rows[i])[nearest_.k() - 1].distance();
            limits_.set(i, scales_[i] = sketcher_.limit(reach));
          }
        });
  }

  // How much farther from a query a centre is than its own, in units of the query's scale.
  double excess(int64_t query, int64_t cell) const {
    if (scales_[query] == no_limit) return 0;
    const auto gap = [&](int64_t to) { return queries_.sketches.gap(query, centres_, to); };
    return static_cast<double>(gap(cell) - gap(queries_.cell[query])) / scales_[query];
  }

  void search_exactly(const Rows& sample) {
    const Sketches sketches = queries_.sketches.select(context_, sample);
    Limits limits(sketches.size(), no_limit);
    for (int64_t i = 0; i < length(sample); ++i) limits.set(i, scales_[sample[i]]);
    each_block([&](const Block& block, Scanner<T>& scanner) {
      scanner.hold({join_.queries, &sketches, &limits}, 0, sketches.size());
      scanner.scan({join_.base, &base_.sketches, nullptr}, block.begin, block.end);
    });
  }

  double needed_tolerance(const Rows& sample, double recall) {
    search_exactly(sample);
    const Rows positions = base_.positions_by_row(join_.base.rows);
    std::vector<double> needed;
    for (const int32_t query : sample) {
      const Neighbor<T>* truth = nearest_.settle(queries_.sketches.rows[query]);
      for (int64_t i = 0; i < nearest_.k(); ++i) {
        const int64_t found = positions[truth[i].row()];
        const double outward = excess(query, base_.cell[found]);
        needed.push_back(join_.mirrored() ? std::min(outward, excess(found, base_.cell[query]))
                                          : outward);
      }
    }
    const auto enough = needed.begin() + static_cast<int64_t>(recall * needed.size());
    std::nth_element(needed.begin(), enough, needed.end());
    return *enough;
  }

  // Calls visit(cell, query, far) for each cell but its own that one of these queries must scan.
  template <typename Visit>
  void each_visit(const int32_t* queries, int64_t count, Visit&& visit) const {
    const Strips strips = centre_panel_.strips();
    const std::unique_ptr<Hit[]> hits(new Hit[group_size * strips.columns]);
    for (int64_t first = 0; first < count; first += group_size) {
      const int32_t* members = queries + first;
      const int64_t size = std::min<int64_t>(group_size, count - first);
      Group group = queries_.sketches.group(size, [&](int i) { return members[i]; });
      double halfway[group_size];
      for (int i = 0; i < size; ++i) {
        const int64_t query = members[i];
        const double own = queries_.sketches.gap(query, centres_, queries_.cell[query]);
        // A query with too few rows in its own cell scans them all.
        const double limit =
            scales_[query] == no_limit ? no_limit : own + tolerance_ * scales_[query] + 1;
        group.limits[i] = std::min<double>(limit, no_limit);
        halfway[i] = (own + limit) / 2;
      }
      const int64_t found = kernels().close_pairs(group, strips, hits.get());
      for (const Hit* hit = hits.get(); hit < hits.get() + found; ++hit) {
        const int32_t query = members[hit->row];
        if (hit->column != queries_.cell[query])
          visit(hit->column, query, hit->gap > halfway[hit->row]);
      }
    }
  }

  void scan_other_cells(const int32_t* queries, int64_t count) {
    constexpr int64_t grain = 256;
    std::vector<std::vector<std::pair<int32_t, int32_t>>> visits(divide_up(count, grain));
    parallel_ranges(context_, count, grain, workers_, [&](int64_t begin, int64_t end, int) {
      each_visit(queries + begin, end - begin, [&](int32_t cell, int32_t query, bool far) {
        visits[begin / grain].emplace_back(2 * cell + far, query);
      });
    });
    const Groups visitors = group_by<int32_t>(2 * centres_.size(), [&](auto&& add) {
      for (const auto& some : visits) {
        for (const auto& [list, query] : some) add(list, query);
      }
    });
    visits.clear();
    // The nearer cells go first, so that fewer pairs are measured in the others.
    for (const bool far : {false, true}) {
      each_block([&](const Block& block, Scanner<T>& scanner) {
        const int64_t list = 2 * block.cell + far;
        if (visitors.size(list) == 0) return;
        scanner.hold(base_side_, block.begin, block.end);
        scanner.scan_listed(query_side_, &visitors.members[visitors.offsets[list]],
                            visitors.size(list));
      });
    }
  }

  Context& context_;
  const DenseJoin<T>& join_;
  const Sketcher<T>& sketcher_;
  const Sketches& centres_;
  const Panel centre_panel_;
  const Placed& base_;
  const Placed& queries_;
  Nearest<T>& nearest_;
  Limits limits_;
  Side<T> query_side_, base_side_;
  int workers_;
  std::vector<Block> blocks_;
  std::vector<int32_t> scales_;  // each query's limit after its own cell
  double tolerance_ = 0;
};

}  // namespace

template <typename T>
bool search_cells(Context& context, const DenseJoin<T>& join, Approximation how,
                  Nearest<T>& nearest) {
  const int64_t n = length(join.base_rows), n_queries = length(join.query_rows);
  int64_t n_cells =
      std::min<int64_t>(1.5 * std::sqrt(std::min(n, n_queries)), n / (64 + 8 * nearest.k()));
  // Each row meets every centre, and the sample meets every row.
  const double preparing = (n + n_queries) * (n_cells + 1000.0);
  if (n_cells < 32 || join.n_pairs() < 3 * preparing) return false;

  Sketcher<T> sketcher(join);
  choose_subspace(context, join, nearest,
                  std::min(1.0, typical_pairs_per_query * n_queries / join.n_pairs()), sketcher);
  Random random(how.seed);
  std::optional<Sketches> unordered = sketcher.sketch(context, join.base, join.base_rows);
  const Sketches centres = find_centres(context, *unordered, n_cells, random);
  const Placed base(context, *unordered, centres);
  unordered.reset();
  std::optional<Placed> queries;
  if (!join.mirrored())
    queries.emplace(context, sketcher.sketch(context, join.queries, join.query_rows), centres);
  return CellSearch<T>(context, join, sketcher, centres, base, join.mirrored() ? base : *queries,
                       nearest)
      .run(random, how.most_nanoseconds);
}

template bool search_cells(Context&, const DenseJoin<float>&, Approximation, Nearest<float>&);
template bool search_cells(Context&, const DenseJoin<double>&, Approximation, Nearest<double>&);

}  // namespace bitfold::neighbors
