#include "paths/paths.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <numeric>

#include "core/aligned.h"
#include "paths/graph.h"
#include "paths/heap.h"
#include "paths/sweep.h"

namespace bitfold::paths {
namespace {

template <typename T>
constexpr T unreachable = std::numeric_limits<T>::infinity();

// Renumbering costs about as much as two searches, so a few sources go without.
constexpr int64_t min_sources_to_renumber = 8;

// Rough nanoseconds for one search with the heap, and for a node or an edge in a sweep.
template <typename T>
double heap_time(Csr<T> graph) {
  return 40.0 * graph.rows + 2.0 * graph.offsets[graph.rows];
}
constexpr double sweep_step_time = 3;

template <typename T>
void dijkstra(Context& context, Csr<T> graph, int32_t source, T* distances) {
  constexpr int64_t batch = 64;
  std::fill_n(distances, graph.rows, unreachable<T>);
  Heap<T> heap;
  heap.push(distances[source] = 0, source);
  for (int64_t step = 0; !heap.empty(); ++step) {
    pace(context, step);
    const auto [distance, node] = heap.pop();
    if (distance > distances[node]) continue;
    if (!heap.empty()) {
      const int64_t upcoming = graph.offsets[heap.next_tag()];
      __builtin_prefetch(graph.columns + upcoming);
      __builtin_prefetch(graph.values + upcoming);
    }
    // Nodes that came nearer are listed without a branch, and queued afterwards.
    const int64_t last = graph.offsets[node + 1];
    for (int64_t edge = graph.offsets[node]; edge < last;) {
      int32_t nearer[batch];
      int n_nearer = 0;
      for (const int64_t end = std::min(last, edge + batch); edge < end; ++edge) {
        const int32_t target = graph.columns[edge];
        __builtin_prefetch(graph.offsets + target);
        const T before = distances[target], through = distance + graph.values[edge];
        distances[target] = std::min(before, through);
        nearer[n_nearer] = target;
        n_nearer += through < before;
      }
      for (int i = 0; i < n_nearer; ++i) {
        heap.push(distances[nearer[i]], nearer[i]);
      }
    }
  }
}

template <typename T>
constexpr int64_t n_lanes = sweep_bytes / sizeof(T);

// Sweeps in alternate directions until nothing changes. That is slow where shortest paths wind
// against the numbering, so it gives up, and returns false, once the heap would have been done.
template <typename T>
bool sweep_from(Context& context, Csr<T> graph, const int32_t* sources, int64_t n_sources,
                T* distances) {
  constexpr int64_t stretch = 1 << 15;
  Sweep<T> sweep;
  if constexpr (std::is_same_v<T, float>) {
    sweep = sweep_kernels().floats;
  } else {
    sweep = sweep_kernels().doubles;
  }
  const int64_t n = graph.rows;
  std::fill_n(distances, n * n_lanes<T>, unreachable<T>);
  std::vector<uint8_t> flags(n);
  for (int64_t lane = 0; lane < n_sources; ++lane) {
    distances[sources[lane] * n_lanes<T> + lane] = 0;
    flags[sources[lane]] = 1;
  }
  double time_left = n_sources * heap_time(graph);
  for (bool forward = false; time_left > 0; forward = !forward) {
    int64_t work = 0;
    for (int64_t done = 0; done < n; done += stretch) {
      const int64_t end = std::min(n, done + stretch);
      work += forward ? sweep(graph, done, end, distances, flags.data())
                      : sweep(graph, n - 1 - done, n - 1 - end, distances, flags.data());
      context.checkpoint();
    }
    if (work == 0) return true;
    time_left -= sweep_step_time * work + 0.4 * n;
  }
  return false;
}

template <typename T>
void from_many_sources(Context& context, Csr<T> original, const int64_t* sources,
                       Matrix<T> distances) {
  const std::vector<int32_t> numbers = local_numbering(context, original);
  const Graph<T> renumbered = renumber(context, original, numbers);
  const Csr<T> graph = renumbered.view();
  const int64_t n = graph.rows, n_sources = distances.rows;

  // Sources that lie together share a batch, because their distances settle in the same sweeps.
  std::vector<int64_t> order(n_sources);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](int64_t a, int64_t b) { return numbers[sources[a]] < numbers[sources[b]]; });
  std::vector<int32_t> starts(n_sources);
  for (int64_t i = 0; i < n_sources; ++i) starts[i] = numbers[sources[order[i]]];

  const int n_workers = context.workers_for(n_sources * heap_time(graph) / 8);
  std::vector<AlignedArray<T>> scratch;
  for (int worker = 0; worker < std::min<int64_t>(n_workers, n_sources); ++worker) {
    scratch.emplace_back(n * n_lanes<T>);
  }
  // Copies `count` interleaved results, from source `first` on, back under the old numbers.
  const auto write = [&](const T* found, int64_t stride, int64_t first, int64_t count) {
    constexpr int64_t block = 128;
    for (int64_t begin = 0; begin < n; begin += block) {
      for (int64_t lane = 0; lane < count; ++lane) {
        T* row = distances.row(order[first + lane]);
        for (int64_t node = begin; node < std::min(n, begin + block); ++node) {
          row[node] = found[numbers[node] * stride + lane];
        }
      }
    }
  };

  std::atomic<bool> sweeps_pay{true};
  std::vector<uint8_t> solved(n_sources);
  parallel_ranges(context, n_sources, n_lanes<T>, n_workers,
                  [&](int64_t i, int64_t end, int worker) {
                    T* found = scratch[worker].data();
                    if (!sweeps_pay) return;
                    if (sweep_from(context, graph, &starts[i], end - i, found)) {
                      write(found, n_lanes<T>, i, end - i);
                      std::fill(&solved[i], &solved[i] + (end - i), 1);
                    } else if (end - i == n_lanes<T>) {
                      sweeps_pay = false;
                    }
                  });
  if (std::count(solved.begin(), solved.end(), 1) == n_sources) return;
  parallel_for(context, n_sources, n_workers, [&](int64_t i, int worker) {
    if (solved[i]) return;
    dijkstra(context, graph, starts[i], scratch[worker].data());
    write(scratch[worker].data(), 1, i, 1);
  });
}

}  // namespace

template <typename T>
void shortest_paths(Context& context, Csr<T> graph, bool directed, const int64_t* sources,
                    Matrix<T> distances) {
  Graph<T> storage;
  if (!directed) graph = undirected(context, graph, storage);
  if (distances.rows >= min_sources_to_renumber) {
    return from_many_sources(context, graph, sources, distances);
  }
  parallel_for(context, distances.rows, context.workers_for(distances.rows * heap_time(graph)),
               [&](int64_t i, int) { dijkstra(context, graph, sources[i], distances.row(i)); });
}

template <typename T>
void nearest_source(Context& context, Csr<T> graph, bool directed, const int64_t* sources,
                    int64_t n_sources, T* distances, int64_t* nearest) {
  Graph<T> storage;
  if (!directed) graph = undirected(context, graph, storage);
  std::fill_n(distances, graph.rows, unreachable<T>);
  std::fill_n(nearest, graph.rows, -1);
  Heap<T, uint64_t> heap;
  const auto offer = [&](int64_t node, T distance, int64_t source) {
    if (distance > distances[node] || (distance == distances[node] && source >= nearest[node]))
      return;
    distances[node] = distance;
    nearest[node] = source;
    heap.push(distance, source << 32 | node);
  };
  for (int64_t i = 0; i < n_sources; ++i) offer(sources[i], 0, sources[i]);
  for (int64_t step = 0; !heap.empty(); ++step) {
    pace(context, step);
    const auto [distance, tag] = heap.pop();
    const int64_t source = tag >> 32, node = static_cast<uint32_t>(tag);
    if (distance != distances[node] || source != nearest[node]) continue;
    for (int64_t edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge) {
      offer(graph.columns[edge], distance + graph.values[edge], source);
    }
  }
}

template void shortest_paths(Context&, Csr<float>, bool, const int64_t*, Matrix<float>);
template void shortest_paths(Context&, Csr<double>, bool, const int64_t*, Matrix<double>);
template void nearest_source(Context&, Csr<float>, bool, const int64_t*, int64_t, float*, int64_t*);
template void nearest_source(Context&, Csr<double>, bool, const int64_t*, int64_t, double*,
                             int64_t*);

}  // namespace bitfold::paths
