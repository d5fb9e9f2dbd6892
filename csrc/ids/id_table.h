// From an id to its latest row, in an array of ids that only grows.
#pragma once

#include <vector>

#include "core/parallel.h"
#include "core/views.h"

namespace bitfold::ids {

class IdTable {
 public:
  // Enters the ids that are new since the last call. An exception leaves the table sound.
  void catch_up(Context& context, const int64_t* ids, int64_t n_ids);

  // Writes -1 for an id that is absent.
  void find(Context& context, const int64_t* ids, const int64_t* wanted, int64_t n_wanted,
            int64_t* rows) const;

  int64_t n_bytes() const { return slots_.size() * sizeof(int64_t); }

 private:
  template <typename Visit>
  void for_each_slot(Context& context, const int64_t* ids, const int64_t* keys, int64_t begin,
                     int64_t end, Visit&& visit) const;

  std::vector<int64_t> slots_;  // rows, or -1
  int64_t n_entered_ = 0;
};

}  // namespace bitfold::ids
