// Graphs of edge lengths, and the rewritings that make them faster to search.
#pragma once

#include <vector>

#include "core/parallel.h"
#include "core/views.h"

namespace bitfold::paths {

// A graph that owns its arrays.
template <typename T>
struct Graph {
  std::vector<int64_t> offsets;
  std::vector<int32_t> targets;
  std::vector<T> lengths;

  Csr<T> view() const {
    const int64_t n = offsets.size() - 1;
    return {offsets.data(), targets.data(), lengths.data(), n, n};
  }
};

// The graph with every edge in both directions: itself if it has them, or else built in `storage`.
template <typename T>
Csr<T> undirected(Context& context, Csr<T> graph, Graph<T>& storage);

// New numbers for the nodes, under which neighbours, and short paths, tend to lie together.
template <typename T>
std::vector<int32_t> local_numbering(Context& context, Csr<T> graph);

// The graph under new numbers, with no loops, and only the shortest of repeated edges.
template <typename T>
Graph<T> renumber(Context& context, Csr<T> graph, const std::vector<int32_t>& numbers);

// Looks for Ctrl-C once in many steps of a loop.
inline void pace(Context& context, int64_t step) {
  if ((step & 0x3FFF) == 0x3FFF) context.checkpoint();
}

}  // namespace bitfold::paths
