// Shortest paths from many sources at once, one in each lane. Compiled once per instruction set.
#pragma once

#include "core/simd.h"
#include "core/views.h"

namespace bitfold::paths {

// Each node has this many bytes of distances, one for each source.
constexpr int sweep_bytes = 128;

// Visits the nodes from `begin` to `end` whose flag is set, backwards if begin > end (`end` itself
// is left out). It clears the flag, relaxes the node's edges in every lane, and flags the nodes
// that came nearer. Returns the number of nodes and edges that it visited.
template <typename T>
using Sweep = int64_t (*)(Csr<T> graph, int64_t begin, int64_t end, T* distances, uint8_t* flags);

struct SweepKernels {
  Sweep<float> floats;
  Sweep<double> doubles;
};
BITFOLD_DISPATCH(SweepKernels, sweep_kernels)

}  // namespace bitfold::paths
