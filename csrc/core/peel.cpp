#include "core/peel.h"

#include "core/groups.h"

namespace bitfold {
namespace {

struct ListedPool {
  Groups<int64_t> neighbours;
  std::vector<bool> members;

  bool contains(int64_t item) const { return members[item]; }
  void remove(int64_t item) { members[item] = false; }

  template <typename Visit>
  void near(int64_t item, Visit&& visit) {
    for (int64_t i = neighbours.offsets[item]; i < neighbours.offsets[item + 1]; ++i) {
      if (contains(neighbours.members[i])) visit(neighbours.members[i]);
    }
  }
};

}  // namespace

void peel_pairs(Context& context, int64_t n_items, const int64_t* left, const int64_t* right,
                int64_t n_pairs, bool chains, int64_t* claimants) {
  const auto both_ways = [&](auto&& add) {
    for (int64_t i = 0; i < n_pairs; ++i) add(left[i], right[i]), add(right[i], left[i]);
  };
  ListedPool pool{group_by<int64_t>(n_items, both_ways), std::vector<bool>(n_items, true)};
  peel(context, n_items, pool, chains, claimants);
}

}  // namespace bitfold
