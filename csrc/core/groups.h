// Members grouped by a key, in linear time.
#pragma once

#include <numeric>
#include <vector>

#include "core/views.h"

namespace bitfold {

// Group g holds the members from offsets[g] up to offsets[g + 1].
template <typename Member>
struct Groups {
  std::vector<int64_t> offsets;
  std::vector<Member> members;

  int64_t size(int64_t group) const { return offsets[group + 1] - offsets[group]; }
};

// The counting sort under every grouping. `offsets` holds n_groups + 2 zeros, and the first
// n_groups + 1 end as the groups' bounds. count(add) calls add(group) for every member. Then
// fill(place) calls place(group) for every member, which returns where that one goes.
template <typename Offsets, typename Count, typename Fill>
void counting_sort(Offsets& offsets, Count&& count, Fill&& fill) {
  // Counted two places on, so that filling leaves each group's start in its own place.
  count([&](int64_t group) { ++offsets[group + 2]; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  fill([&](int64_t group) { return offsets[group + 1]++; });
}

// `each` hands every (group, member) to its argument, and is called twice. Members keep that order.
template <typename Member, typename Each>
Groups<Member> group_by(int64_t n_groups, Each&& each) {
  Groups<Member> groups{std::vector<int64_t>(n_groups + 2), {}};
  counting_sort(
      groups.offsets, [&](auto&& add) { each([&](int64_t group, Member) { add(group); }); },
      [&](auto&& place) {
        groups.members.resize(groups.offsets.back());
        each([&](int64_t group, Member member) { groups.members[place(group)] = member; });
      });
  groups.offsets.pop_back();
  return groups;
}

}  // namespace bitfold
