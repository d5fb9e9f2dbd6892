// Shortest paths, for float and double. Lengths are not negative, and are summed in their own type
// from the source outwards, so every method here gives the same bits. Unreachable is infinity.
#pragma once

#include "core/parallel.h"
#include "core/views.h"

namespace bitfold::paths {

// Row i of `distances` gets the distances from sources[i] to every node.
template <typename T>
void shortest_paths(Context& context, Csr<T> graph, bool directed, const int64_t* sources,
                    Matrix<T> distances);

// For each node, the nearest source (the lowest, on a tie; -1 if none reaches it) and its distance.
template <typename T>
void nearest_source(Context& context, Csr<T> graph, bool directed, const int64_t* sources,
                    int64_t n_sources, T* distances, int64_t* nearest);

}  // namespace bitfold::paths
