// Estimates for many queries that know their cells in advance.
//
// It goes cell by cell, so that a cell's codes are read and unpacked once for several queries.
#pragma once

#include <functional>
#include <vector>

#include "core/parallel.h"
#include "search/placed_query.h"

namespace bitfold::search {

class BatchScan {
 public:
  // So many queries share each cell well, and stay in the cache.
  static constexpr int64_t most_queries = 1024;

  // Is given some of a query's estimates, and tells whether it wants the rest.
  using Take = std::function<bool(int64_t query, const Estimates& rows)>;

  // With `allowed`, only the rows at those positions are estimated.
  BatchScan(const Cells& cells, const uint64_t* allowed);

  // Queries are numbered as they are added. Each passes over the position `own`.
  void add(const PlacedQuery& query, uint32_t own);
  // Has the query that was added last scan a cell.
  void ask(uint32_t cell, float distance) {
    asks_.push_back({uint32_t(queries_.size() - 1), cell, distance});
  }

  void scan_all(Context& context, const Take& take);
  // Scans no more of a cell than one `Estimates` holds. `turn` chooses which piece of a larger one.
  void scan_pieces(Context& context, int64_t turn, const Take& take);

 private:
  struct Asker {
    RoundedQuery shared;  // but for its bytes
    float length;
    uint32_t own;
    bool wants_more;
  };
  struct Ask {
    uint32_t query, cell;
    float distance;
  };

  template <typename Choose>
  void scan(Context& context, Choose&& is_chosen, const Take& take);
  void scan_piece(uint32_t cell, const Ask* first, const Ask* last, const Take& take);
  RoundedQuery rounded_for(uint32_t query, uint32_t cell, bool is_local, int slot);

  const Cells& cells_;
  const uint64_t* allowed_;
  int64_t query_bytes_;
  std::vector<Asker> queries_;
  std::vector<int8_t> shared_bytes_, local_bytes_;
  std::vector<float> values_;  // of the queries, if there are local cells
  std::vector<Ask> asks_;

  std::vector<uint32_t> positions_;  // of the piece
  AlignedArray<uint8_t> panel_;
  AlignedArray<float> results_;
};

}  // namespace bitfold::search
