// The result of core/peel.h as an array.
#pragma once

#include <algorithm>

#include "core/peel.h"
#include "python/bridge.h"

namespace bitfold::python {

// Runs peel(context, claimants) without the GIL.
template <typename Peel>
Array<int64_t> claimants_by(int64_t n_items, int n_threads, Peel&& peel) {
  Array<int64_t> claimants(n_items);
  run(n_threads, [&, first = claimants.mutable_data()](Context& context) {
    std::fill_n(first, n_items, unclaimed);
    peel(context, first);
  });
  return claimants;
}

}  // namespace bitfold::python
