#include "core/peel.h"

#include <memory>

#include "search/searcher.h"

namespace bitfold::search {

void Searcher::peel(Context& context, const Request& request, bool chains,
                    int64_t* claimants) const {
  // A searcher of its own, whose sets of allowed rows shrink.
  struct Pool {
    Context& context;
    const Request& request;
    Searcher searcher;
    Set mask;
    Workspace workspace{};
    std::vector<std::unique_ptr<FilteredPostings>> filtered{};

    bool contains(int64_t row) const { return has_bit(mask.data(), row); }

    void remove(int64_t row) {
      clear_bit(mask.data(), row);
      for (size_t i = 0; i < searcher.parts_.size(); ++i) {
        const Part& part = searcher.parts_[i];
        if (!part.cells || row < part.first_row || row >= part.first_row + part.n_rows) continue;
        const uint32_t position = part.cells->positions[row - part.first_row];
        if (position < part.cells->size) clear_bit(searcher.allowed_positions_[i].data(), position);
      }
    }

    // Postings would go on listing a crowd that has left, so they are copied without it, as often
    // as costs a small share of the reading.
    void drop_removed_postings() {
      int64_t n_entries = 0;
      for (const Part& part : searcher.parts_)
        n_entries += part.postings->n_entries + part.postings->n_columns;
      if (workspace.work.n_scanned < 16 * n_entries) return;
      workspace.work.n_scanned = 0;
      filtered.resize(searcher.parts_.size());
      for (size_t i = 0; i < filtered.size(); ++i) {
        Part& part = searcher.parts_[i];
        filtered[i] = std::make_unique<FilteredPostings>(*part.postings, part.first_row,
                                                         part.n_rows, mask.data());
        part.postings = filtered[i]->view;
      }
    }

    void near(int64_t row, const std::function<void(int64_t)>& visit) {
      if (searcher.rows_.is_sparse()) drop_removed_postings();
      workspace.query.load(searcher.rows_, row, true);
      searcher.search(context, workspace, request, no_row);
      for (const Hit hit : workspace.hits.sorted()) {
        if (!contains(hit.row)) refuse_damage();
        visit(hit.row);
      }
    }
  };
  Pool pool{context, request, *this, mask_of(allowed_, rows_.size())};
  pool.searcher.allowed_ = {nullptr, 0, pool.mask.data()};
  for (size_t i = 0; i < allowed_positions_.size(); ++i) {
    const Part& part = parts_[i];
    pool.searcher.allowed_positions_[i] =
        positions_of(*part.cells, part.first_row, part.first_row + part.n_rows, allowed_);
  }
  bitfold::peel(context, rows_.size(), pool, chains, claimants);
}

}  // namespace bitfold::search
