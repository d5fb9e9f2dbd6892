// Searches by true distance, over rows that are indexed in parts.
#pragma once

#include <optional>
#include <vector>

#include "core/parallel.h"
#include "core/ragged_hits.h"
#include "search/choice.h"
#include "search/workspace.h"

namespace bitfold::search {

// Cells for dense rows, or postings for sparse ones.
struct Part {
  int64_t first_row, n_rows;
  std::optional<Cells> cells;
  std::optional<Postings> postings;

  uint32_t position_of(int64_t row) const {
    const bool is_own = row >= first_row && row < first_row + n_rows;
    return is_own ? cells->positions[row - first_row] : no_position;
  }
};

struct Request {
  int64_t k;                    // or every_hit
  double limit;                 // or no_limit
  std::vector<Effort> efforts;  // one for each part that has cells
};

constexpr int64_t no_row = -1;

// The parts cover the first rows, in order. Later rows are measured one by one, so a searcher with
// no parts is exact. Never changed once made, and it keeps the pointers that it is given.
class Searcher {
 public:
  // Hits are among `allowed`, which are among `live`.
  Searcher(Metric metric, Rows rows, std::vector<Part> parts, const uint64_t* live,
           RowChoice allowed);

  // Of the allowed rows, how many each part has.
  const std::vector<int64_t>& counts() const { return counts_; }

  // Fills a row of the outputs for each query. They are at most request.k wide.
  Work nearest(Context& context, const Queries& queries, const Request& request,
               Matrix<float> distances, Matrix<int64_t> rows) const;

  // The same among each query's own candidates, in which -1 stands for none.
  void nearest_among(Context& context, const Queries& queries, Matrix<const int64_t> candidates,
                     bool precise, Matrix<float> distances, Matrix<int64_t> rows) const;

  RaggedHits<float> within(Context& context, const Queries& queries, const Request& request,
                           int64_t max_hits) const;

  // The rows whose codes a search of these queries scans.
  int64_t count_scanned(Context& context, const Queries& queries, const Request& request) const;

  // As in core/peel.h, for the allowed rows.
  void peel(Context& context, const Request& request, bool chains, int64_t* claimants) const;

 private:
  class Pool;

  using Set = std::vector<uint64_t>;  // empty for all
  static const uint64_t* or_null(const Set& set) { return set.empty() ? nullptr : set.data(); }

  template <typename Take>
  Work for_each_query(Context& context, const Queries& queries, const Request& request,
                      Take&& take) const;
  std::vector<ScannedAhead> scan_ahead(Context& context, size_t part_number, const Queries& queries,
                                       int64_t begin, int64_t end, const Request& request) const;
  void search(Context& context, Workspace& workspace, const Request& request, int64_t own) const;
  void search_cells(Context& context, Workspace& workspace, const Request& request,
                    int64_t own) const;
  void measure_each(Context& context, Workspace& workspace, int64_t begin, int64_t end,
                    int64_t own) const;
  // By the cosine and the dot product, every row is equally far from a query of zeros.
  bool all_tie(const Query& query) const {
    return metric_ != Metric::euclidean && query.squared_length() == 0;
  }
  const uint64_t* allowed_mask() const;
  double cost_of_row() const;  // to measure, in nanoseconds

  Metric metric_;
  Rows rows_;
  std::vector<Part> parts_;
  int64_t n_indexed_ = 0;
  RowChoice allowed_;
  Set listed_mask_;  // allowed_.rows, for postings
  std::vector<Set> allowed_positions_, live_positions_;
  std::vector<int64_t> counts_;
};

}  // namespace bitfold::search
