// The answer of a search within a threshold.
#pragma once

#include <cstdint>
#include <vector>

namespace bitfold {

// Query q's hits are the entries from offsets[q] up to offsets[q + 1].
template <class Distance>
struct RaggedHits {
  std::vector<int64_t> offsets;
  std::vector<Distance> distances;
  std::vector<int64_t> rows;
};

}  // namespace bitfold
