#include "ids/id_table.h"

#include "core/hash.h"

namespace bitfold::ids {

// Calls visit(i, slot) with the slot that has keys[i], or else the empty one where it belongs.
template <typename Visit>
void IdTable::for_each_slot(Context& context, const int64_t* ids, const int64_t* keys,
                            int64_t begin, int64_t end, Visit&& visit) const {
  const size_t mask = slots_.size() - 1;
  const auto home = [&](int64_t i) { return mix(keys[i] ^ hash_seed) & mask; };
  for (int64_t i = begin; i < end; ++i) {
    if (i % 65536 == 65535) context.checkpoint();
    if (i + 32 < end) {
      __builtin_prefetch(&slots_[home(i + 32)]);
      __builtin_prefetch(ids + greater<int64_t>(0, slots_[home(i + 16)]));
    }
    size_t slot = home(i);
    while (slots_[slot] >= 0 && ids[slots_[slot]] != keys[i]) slot = (slot + 1) & mask;
    visit(i, slot);
  }
}

void IdTable::catch_up(Context& context, const int64_t* ids, int64_t n_ids) {
  if (slots_.size() < slots_for(n_ids)) {
    slots_ = std::vector<int64_t>(slots_for(n_ids), -1);
    n_entered_ = 0;
  }
  for_each_slot(context, ids, ids, n_entered_, n_ids, [&](int64_t row, size_t slot) {
    slots_[slot] = row;
    n_entered_ = row + 1;
  });
}

void IdTable::find(Context& context, const int64_t* ids, const int64_t* wanted, int64_t n_wanted,
                   int64_t* rows) const {
  for_each_slot(context, ids, wanted, 0, n_wanted,
                [&](int64_t i, size_t slot) { rows[i] = slots_[slot]; });
}

}  // namespace bitfold::ids
