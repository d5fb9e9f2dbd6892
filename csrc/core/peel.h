// Sets of near items, found without listing the pairs.
#pragma once

#include <vector>

#include "core/parallel.h"
#include "core/views.h"

namespace bitfold {

constexpr int64_t unclaimed = -1;

// Takes the items in order. One that is still in the pool leaves it, and claims those near it,
// which leave too. With `chains` it also claims what is near those, and so on.
//
// Every item is claimed once and asks at most once, so a crowd of copies costs no more than its
// size. `claimants` starts as `unclaimed`, and ends so for an item that nothing claimed.
//
// The pool has contains(item), remove(item), and near(item, visit), which calls visit(other) for
// each item of the pool that is near. `visit` removes it.
template <typename Pool>
void peel(Context& context, int64_t n_items, Pool& pool, bool chains, int64_t* claimants) {
  std::vector<int64_t> askers;
  parallel_ranges(context, n_items, 256, 1, [&](int64_t begin, int64_t end, int) {
    for (int64_t first = begin; first < end; ++first) {
      if (!pool.contains(first)) continue;
      pool.remove(first);
      for (askers.assign(1, first); !askers.empty();) {
        const int64_t asker = askers.back();
        askers.pop_back();
        pool.near(asker, [&](int64_t other) {
          pool.remove(other);
          claimants[other] = first;
          if (chains) askers.push_back(other);
        });
        if (askers.size() % 64 == 63) context.checkpoint();
      }
    }
  });
}

// The same for items whose near pairs are listed.
void peel_pairs(Context& context, int64_t n_items, const int64_t* left, const int64_t* right,
                int64_t n_pairs, bool chains, int64_t* claimants);

}  // namespace bitfold
