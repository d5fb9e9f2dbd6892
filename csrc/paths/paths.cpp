#include "paths/paths.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <numeric>

#include "core/aligned.h"
#include "paths/frontier.h"
#include "paths/graph.h"
#include "paths/heap.h"
#include "paths/sweep.h"

namespace bitfold::paths {
namespace {

template <typename T>
constexpr T unreachable = std::numeric_limits<T>::infinity();

// Renumbering costs about as much as ten searches, so a few sources go without.
constexpr int64_t min_sources_to_renumber = 16;

// Rough nanoseconds for one search by Dijkstra's algorithm, and for a node or an edge in a sweep.
template <typename T>
double search_time(Csr<T> graph) {
  return 15.0 * graph.rows + 1.0 * graph.offsets[graph.rows];
}
constexpr double sweep_step_time = 3;

// A length below which a node has about one edge, besides the one that led to it. Paths then do not
// multiply within a bucket, so few nodes need a second turn.
template <typename T>
double bucket_width(Csr<T> graph) {
  constexpr int64_t max_sampled = 256;
  const int64_t n_edges = graph.offsets[graph.rows], n_sampled = std::min(n_edges, max_sampled);
  T sample[max_sampled];
  int64_t size = 0;
  for (int64_t i = 0; i < n_sampled; ++i) {
    sample[size] = graph.values[i * n_edges / n_sampled];
    size += sample[size] > 0 && sample[size] < unreachable<T>;
  }
  if (size == 0) return 0;
  const int64_t rank = (size - 1) * graph.rows / std::max(n_edges - graph.rows, graph.rows);
  std::nth_element(sample, sample + rank, sample + size);
  return sample[rank];
}

// Drops, without a branch, the entries of nodes that have come nearer since. Returns their new end.
template <typename T>
Reached<T>* drop_outdated(Reached<T>* begin, Reached<T>* end, const T* distances) {
  Reached<T>* kept = begin;
  for (const Reached<T>* entry = begin; entry < end; ++entry) {
    const T distance = entry->distance;
    const int32_t node = entry->node;
    *kept = {distance, node};
    kept += distance <= distances[node];
  }
  return kept;
}

// Dijkstra's algorithm, a bucket of nodes at a time, so that their reads of memory overlap. A node
// that comes nearer after its turn gets another, so the order decides the time, and not the result.
template <typename T>
void dijkstra(Context& context, Csr<T> graph, int32_t source, T* distances) {
  constexpr int64_t capacity = 1024, lookahead = 4;
  std::fill_n(distances, graph.rows, unreachable<T>);
  Frontier<T> frontier(bucket_width(graph));
  frontier.push(distances[source] = 0, source);

  const auto prefetch_edges = [&](int32_t node) {
    __builtin_prefetch(graph.columns + graph.offsets[node]);
    __builtin_prefetch(graph.values + graph.offsets[node]);
  };
  // Nodes that came nearer are listed without a branch, and queued afterwards.
  Reached<T> nearer[2 * capacity], *next = nearer;
  const auto queue_nearer = [&] {
    std::for_each(nearer, drop_outdated(nearer, next, distances), [&](const Reached<T>& reached) {
      if (next - nearer < lookahead) prefetch_edges(reached.node);
      frontier.push(reached.distance, reached.node);
    });
    next = nearer;
  };
  int64_t work_left = 2 * (graph.rows + graph.offsets[graph.rows]), step = 0;
  std::vector<Reached<T>> bucket;
  for (Reached<T> ends[2];;) {
    Reached<T>* batch = ends;
    int64_t size = next - nearer;
    if (size > 0 && size <= 2 && frontier.empty() && work_left >= 0) {
      // The two ends of a chain need no queue.
      for (int64_t i = 0; i < size; ++i) ends[i].node = nearer[i].node;
      next = nearer;
    } else {
      queue_nearer();
      if (!frontier.pop(bucket)) return;
      batch = bucket.data();
      size = drop_outdated(batch, batch + bucket.size(), distances) - batch;
    }
    for (int64_t i = 0; i < size; ++i) {
      pace(context, step++);
      __builtin_prefetch(graph.offsets + batch[std::min(i + 2 * lookahead, size - 1)].node);
      prefetch_edges(batch[std::min(i + lookahead, size - 1)].node);

      const T distance = distances[batch[i].node];
      const int64_t first = graph.offsets[batch[i].node], last = graph.offsets[batch[i].node + 1];
      for (int64_t edge = first; edge < last;) {
        for (const int64_t end = std::min(last, edge + capacity); edge < end; ++edge) {
          const int32_t target = graph.columns[edge];
          if (size < lookahead) __builtin_prefetch(graph.offsets + target);
          const T before = distances[target], through = distance + graph.values[edge];
          distances[target] = std::min(before, through);
          *next = {through, target};
          next += through < before;
        }
        if (next >= nearer + capacity) queue_nearer();
      }
      work_left -= 1 + last - first;
    }
    // Where most turns are repeats, the buckets are too wide for some part of the graph.
    if (work_left < 0) frontier.keep_exact_order();
  }
}

template <typename T>
constexpr int64_t n_lanes = sweep_bytes / sizeof(T);

// Sweeps in alternate directions until nothing changes. That is slow where shortest paths wind
// against the numbering, so it gives up, and returns false, once Dijkstra would have been done.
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
  double time_left = n_sources * search_time(graph);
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

  const int n_workers = context.workers_for(n_sources * search_time(graph) / 4);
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
  parallel_for(context, distances.rows, context.workers_for(distances.rows * search_time(graph)),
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
