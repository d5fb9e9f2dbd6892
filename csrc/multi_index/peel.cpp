#include "multi_index/peel.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/peel.h"
#include "hamming/jaccard_radius.h"
#include "hamming/search.h"
#include "multi_index/table.h"

namespace bitfold::multi_index {
namespace {

constexpr int64_t any_number = std::numeric_limits<int64_t>::max();

class Members {
 public:
  explicit Members(int64_t n) : members_(n, true), count_(n) {}

  bool contains(int64_t row) const { return members_[row]; }
  void remove(int64_t row) { members_[row] = false, --count_; }
  int64_t count() const { return count_; }

 private:
  std::vector<bool> members_;
  int64_t count_;
};

// A bucket is closed up when it is read, so a crowd that has left is not read twice.
class TablePool : public Members {
 public:
  TablePool(Context& context, Codes codes, const Split& split, int max_distance)
      : Members(codes.rows), codes_(codes), lookups_(split.n_tables) {
    for (int t = 0; t < split.n_tables; ++t) {
      auto& [table, search, flips, ends] = lookups_[t];
      table = Table(context, codes, substring(split, t));
      search = prepare_search(split, t, table, codes, max_distance);
      flips = flips_within(table.part.key_bits, split.radius(t, max_distance));
      ends.assign(table.offsets.begin() + 1, table.offsets.end());
    }
  }

  template <typename Visit>
  void near(int64_t row, Visit&& visit) {
    if (!count()) return;
    const uint8_t* code = codes_.row(row);
    const uint64_t word = folded_word(code, codes_.cols);
    for (Lookup& lookup : lookups_) {
      Table& table = lookup.table;
      const uint32_t key = table.part.key(code);
      for (const uint32_t flip : lookup.flips) {
        const uint32_t begin = table.offsets[key ^ flip];
        uint32_t &end = lookup.ends[key ^ flip], kept = begin;
        for (uint32_t i = begin; i < end; ++i) {
          table.words[kept] = table.words[i];
          kept += contains(table.rows[kept] = table.rows[i]);
        }
        end = kept;
        for_each_match(match_kernels(), lookup.search, code, word, begin, end,
                       [&](Match match) { visit(match.row); });
      }
    }
  }

 private:
  struct Lookup {
    Table table;
    TableSearch search;
    std::vector<uint32_t> flips, ends;
  };

  Codes codes_;
  std::vector<Lookup> lookups_;
};

// search(query, base) lists the near rows of the base. The codes are closed up as the pool shrinks.
template <typename Search>
class ScanPool : public Members {
 public:
  ScanPool(Codes codes, Search search)
      : Members(codes.rows), codes_(codes), search_(search), rows_(codes.rows) {
    std::iota(rows_.begin(), rows_.end(), 0);
    close_up();
  }

  template <typename Visit>
  void near(int64_t row, Visit&& visit) {
    // Closing up costs about as much as meeting each row once.
    const int64_t n_listed = rows_.size();
    if (8 * count() < 7 * n_listed || n_met_again_ > n_listed) close_up();
    const Codes left{bytes_.data(), static_cast<int64_t>(rows_.size()), codes_.cols, codes_.cols};
    for (const int64_t place : search_(codes_.slice(row, 1), hamming::Base{left})) {
      contains(rows_[place]) ? visit(rows_[place]) : void(++n_met_again_);
    }
  }

 private:
  void close_up() {
    const auto has_left = [&](int64_t row) { return !contains(row); };
    rows_.erase(std::remove_if(rows_.begin(), rows_.end(), has_left), rows_.end());
    bytes_.clear();
    for (const int64_t row : rows_) {
      bytes_.insert(bytes_.end(), codes_.row(row), codes_.row(row) + codes_.cols);
    }
    n_met_again_ = 0;
  }

  Codes codes_;
  Search search_;
  std::vector<int64_t> rows_;
  std::vector<uint8_t> bytes_;
  int64_t n_met_again_ = 0;
};

template <typename Search>
void peel_by_scan(Context& context, Codes codes, bool chains, int64_t* claimants, Search search) {
  // A loop does not nest in another of the same context.
  Context inner(context.n_threads());
  ScanPool pool(codes, [&](Codes query, const hamming::Base& base) {
    context.checkpoint();
    return search(inner, query, base).rows;
  });
  peel(context, codes.rows, pool, chains, claimants);
}

}  // namespace

void peel_by_distance(Context& context, Codes codes, int n_bits, int max_distance, bool chains,
                      int64_t* claimants) {
  const Split split = best_split(codes.rows, n_bits, max_distance);
  if (split.n_tables) {
    TablePool pool(context, codes, split, max_distance);
    return peel(context, codes.rows, pool, chains, claimants);
  }
  peel_by_scan(context, codes, chains, claimants,
               [&](Context& inner, Codes query, const auto& base) {
                 return hamming::radius(inner, query, base, max_distance, any_number);
               });
}

void peel_by_jaccard(Context& context, Codes codes, double min_similarity, bool chains,
                     int64_t* claimants) {
  peel_by_scan(context, codes, chains, claimants,
               [&](Context& inner, Codes query, const auto& base) {
                 return hamming::jaccard_radius(inner, query, base, min_similarity, any_number);
               });
}

}  // namespace bitfold::multi_index
