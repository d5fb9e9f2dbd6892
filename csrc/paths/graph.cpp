#include "paths/graph.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "paths/heap.h"

namespace bitfold::paths {
namespace {

// Recognises a symmetric graph whose rows are sorted: going down the rows then meets the mirror
// images of each row's edges in order.
template <typename T>
bool has_mirror_edges(Context& context, Csr<T> graph) {
  std::vector<int64_t> next(graph.offsets, graph.offsets + graph.rows);
  for (int64_t node = 0; node < graph.rows; ++node) {
    pace(context, node);
    // Edges before next[node] have been met as mirror images already.
    for (int64_t edge = next[node]; edge < graph.offsets[node + 1]; ++edge) {
      const int32_t target = graph.columns[edge];
      if (target == node) continue;
      const int64_t mirror = next[target]++;
      if (target < node || mirror == graph.offsets[target + 1] || graph.columns[mirror] != node ||
          graph.values[mirror] != graph.values[edge]) {
        return false;
      }
    }
  }
  return true;
}

struct Forest {
  std::vector<int32_t> parents;  // for a root, the number of nodes
  std::vector<int32_t> order;    // parents before their children
};

// Prim's algorithm, from each node that no earlier tree reached.
template <typename T>
Forest spanning_forest(Context& context, Csr<T> graph) {
  constexpr T joined = -1;
  Forest forest = {std::vector<int32_t>(graph.rows, graph.rows), {}};
  std::vector<T> gaps(graph.rows, std::numeric_limits<T>::infinity());
  Heap<T> heap;
  for (int32_t root = 0; root < graph.rows; ++root) {
    for (heap.push(0, root); !heap.empty();) {
      const int32_t node = heap.pop().second;
      if (gaps[node] == joined) continue;
      gaps[node] = joined;
      forest.order.push_back(node);
      pace(context, forest.order.size());
      for (int64_t edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge) {
        const int32_t target = graph.columns[edge];
        if (graph.values[edge] >= gaps[target]) continue;
        heap.push(gaps[target] = graph.values[edge], target);
        forest.parents[target] = node;
      }
    }
  }
  return forest;
}

}  // namespace

template <typename T>
Csr<T> undirected(Context& context, Csr<T> graph, Graph<T>& storage) {
  if (has_mirror_edges(context, graph)) return graph;
  const int64_t n = graph.rows, n_edges = graph.offsets[n];
  // Each row is filled from its end, which leaves offsets[node] at its start.
  std::vector<int64_t>& offsets = storage.offsets;
  offsets.assign(n + 1, 0);
  for (int64_t node = 0; node < n; ++node)
    offsets[node] = graph.offsets[node + 1] - graph.offsets[node];
  for (int64_t edge = 0; edge < n_edges; ++edge) {
    pace(context, edge);
    ++offsets[graph.columns[edge]];
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  storage.targets.resize(2 * n_edges);
  storage.lengths.resize(2 * n_edges);
  const auto add = [&](int64_t from, int32_t to, T length) {
    const int64_t edge = --offsets[from];
    storage.targets[edge] = to;
    storage.lengths[edge] = length;
  };
  for (int64_t node = 0; node < n; ++node) {
    pace(context, node);
    for (int64_t edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge) {
      add(node, graph.columns[edge], graph.values[edge]);
      add(graph.columns[edge], node, graph.values[edge]);
    }
  }
  return storage.view();
}

// Depth first through a minimum spanning forest. Shortest paths favour its edges, and one sweep
// follows them all the way up or down.
template <typename T>
std::vector<int32_t> local_numbering(Context& context, Csr<T> graph) {
  const Forest forest = spanning_forest(context, graph);
  // The extra entry is the parent of the roots.
  std::vector<int32_t> sizes(graph.rows + 1, 1), next_free(graph.rows + 1), numbers(graph.rows);
  for (auto node = forest.order.rbegin(); node != forest.order.rend(); ++node) {
    sizes[forest.parents[*node]] += sizes[*node];
  }
  for (const int32_t node : forest.order) {
    numbers[node] = next_free[forest.parents[node]];
    next_free[forest.parents[node]] += sizes[node];
    next_free[node] = numbers[node] + 1;
  }
  return numbers;
}

template <typename T>
Graph<T> renumber(Context& context, Csr<T> graph, const std::vector<int32_t>& numbers) {
  const int64_t n = graph.rows;
  std::vector<int32_t> nodes(n);
  for (int32_t node = 0; node < n; ++node) nodes[numbers[node]] = node;
  Graph<T> result;
  result.offsets.assign(n + 1, 0);
  result.targets.reserve(graph.offsets[n]);
  result.lengths.reserve(graph.offsets[n]);
  std::vector<int64_t> last_edge_to(n, -1);
  for (int64_t number = 0; number < n; ++number) {
    pace(context, number);
    const int32_t node = nodes[number];
    for (int64_t edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge) {
      const int32_t target = numbers[graph.columns[edge]];
      int64_t& earlier = last_edge_to[target];
      if (earlier >= result.offsets[number]) {
        result.lengths[earlier] = std::min(result.lengths[earlier], graph.values[edge]);
      } else if (target != number) {
        earlier = result.targets.size();
        result.targets.push_back(target);
        result.lengths.push_back(graph.values[edge]);
      }
    }
    result.offsets[number + 1] = result.targets.size();
  }
  return result;
}

template Csr<float> undirected(Context&, Csr<float>, Graph<float>&);
template Csr<double> undirected(Context&, Csr<double>, Graph<double>&);
template std::vector<int32_t> local_numbering(Context&, Csr<float>);
template std::vector<int32_t> local_numbering(Context&, Csr<double>);
template Graph<float> renumber(Context&, Csr<float>, const std::vector<int32_t>&);
template Graph<double> renumber(Context&, Csr<double>, const std::vector<int32_t>&);

}  // namespace bitfold::paths
