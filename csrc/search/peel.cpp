#include "core/peel.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <unordered_map>

#include "search/searcher.h"

namespace bitfold::search {
namespace {

// Measuring so many rows takes about as long as a search.
constexpr size_t longest_shortlist = 256;

// Whatever is near a hit is within twice the distance of the row that found it.
Request twice_as_far(Request request, Metric metric) {
  // 1 - cosine is a square, and rounding needs some room.
  request.limit *= (metric == Metric::cosine ? 4 : 2) * (1 + 1e-6);
  for (Effort& effort : request.efforts) effort.n_seeds = every_hit;
  return request;
}

}  // namespace

// The rows that are left, in a searcher of its own whose sets of allowed rows shrink.
class Searcher::Pool {
 public:
  Pool(Context& context, const Searcher& searcher, const Request& request)
      : context_(context),
        request_(request),
        searcher_(searcher),
        mask_(mask_of(searcher.allowed_, searcher.rows_.size())),
        finders_(searcher.rows_.size(), no_row),
        n_asked_(searcher.rows_.size()) {
    // About so many searches of the parts take as long as a scan of them.
    patience_ += std::sqrt(std::accumulate(searcher.counts_.begin(), searcher.counts_.end(), 0.0));
    searcher_.allowed_ = {nullptr, 0, mask_.data()};
    for (size_t i = 0; i < searcher.allowed_positions_.size(); ++i) {
      const Part& part = searcher.parts_[i];
      searcher_.allowed_positions_[i] = positions_of(
          *part.cells, part.first_row, part.first_row + part.n_rows, searcher.allowed_);
    }
  }

  bool contains(int64_t row) const { return has_bit(mask_.data(), row); }

  void remove(int64_t row) {
    clear_bit(mask_.data(), row);
    for (size_t i = 0; i < searcher_.allowed_positions_.size(); ++i) {
      const Part& part = searcher_.parts_[i];
      const uint32_t position = part.position_of(row);
      if (position < part.cells->size) clear_bit(searcher_.allowed_positions_[i].data(), position);
    }
  }

  void near(int64_t row, const std::function<void(int64_t)>& visit) {
    std::vector<int64_t>* shortlist = shortlist_of(finders_[row]);
    if (shortlist && shortlist->empty()) return;
    for (const Hit hit : shortlist ? measure(row, *shortlist) : search(row, request_)) {
      if (!contains(hit.row)) refuse_damage();
      finders_[hit.row] = row;
      visit(hit.row);
    }
  }

 private:
  const std::vector<Hit>& search(int64_t row, const Request& request) {
    if (searcher_.rows_.is_sparse()) drop_removed_postings();
    workspace_.query.load(searcher_.rows_, row, true);
    searcher_.search(context_, workspace_, request, no_row);
    return workspace_.hits.sorted();
  }

  const std::vector<Hit>& measure(int64_t row, const std::vector<int64_t>& others) {
    workspace_.query.load(searcher_.rows_, row, true);
    workspace_.hits.reset(every_hit, request_.limit);
    workspace_.hits.measure(workspace_.query, searcher_.metric_, searcher_.rows_, others.data(),
                            others.size());
    return workspace_.hits.sorted();
  }

  // All that is left near the hits of `finder`, if that is known and little. It spares a crowd a
  // search for each member. It is looked for whenever the number of them that have asked doubles.
  std::vector<int64_t>* shortlist_of(int64_t finder) {
    if (finder == no_row) return nullptr;
    if (++n_asked_[finder] < patience_) return nullptr;
    if (const auto known = shortlists_.find(finder); known != shortlists_.end()) {
      std::vector<int64_t>& rows = known->second;
      rows.erase(
          std::remove_if(rows.begin(), rows.end(), [&](int64_t row) { return !contains(row); }),
          rows.end());
      return &rows;
    }
    const int64_t times = n_asked_[finder] / patience_;
    if (n_asked_[finder] % patience_ || times & (times - 1)) return nullptr;
    const std::vector<Hit>& hits = search(finder, twice_as_far(request_, searcher_.metric_));
    if (hits.size() > longest_shortlist) return nullptr;
    std::vector<int64_t>& rows = shortlists_[finder];
    for (const Hit hit : hits) rows.push_back(hit.row);
    return &rows;
  }

  // Postings would go on listing a crowd that has left, so they are copied without it, as often as
  // costs a small share of the reading.
  void drop_removed_postings() {
    int64_t n_entries = 0;
    for (const Part& part : searcher_.parts_)
      n_entries += part.postings->n_entries + part.postings->n_columns;
    if (workspace_.work.n_scanned < 16 * n_entries) return;
    workspace_.work.n_scanned = 0;
    filtered_.resize(searcher_.parts_.size());
    for (size_t i = 0; i < filtered_.size(); ++i) {
      Part& part = searcher_.parts_[i];
      filtered_[i] = std::make_unique<FilteredPostings>(*part.postings, part.first_row, part.n_rows,
                                                        mask_.data());
      part.postings = filtered_[i]->view;
    }
  }

  Context& context_;
  const Request& request_;
  Searcher searcher_;
  Set mask_;
  Workspace workspace_{};
  std::vector<std::unique_ptr<FilteredPostings>> filtered_;

  std::vector<int64_t> finders_;  // for each row, the one whose hit it was
  std::vector<int64_t> n_asked_;  // of each row's hits
  int64_t patience_ = 4;
  std::unordered_map<int64_t, std::vector<int64_t>> shortlists_;
};

void Searcher::peel(Context& context, const Request& request, bool chains,
                    int64_t* claimants) const {
  Pool pool(context, *this, request);
  bitfold::peel(context, rows_.size(), pool, chains, claimants);
}

}  // namespace bitfold::search
