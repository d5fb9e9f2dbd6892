#include "paths/sweep.h"

#include "simd/bits.h"

namespace bitfold::paths::BITFOLD_LEVEL {
namespace {

using namespace bitfold::BITFOLD_LEVEL;

constexpr int n_vectors = sweep_bytes / vector_bytes;

template <typename T>
int64_t sweep(Csr<T> graph, int64_t begin, int64_t end, T* distances, uint8_t* flags) {
  constexpr int64_t n_lanes = n_vectors * lanes<T>;
  const int64_t step = begin < end ? 1 : -1;
  int64_t work = 0;
  for (int64_t node = begin; node != end; node += step) {
    if (!flags[node]) continue;
    flags[node] = 0;
    Vector<T> here[n_vectors];
    BITFOLD_UNROLL
    for (int v = 0; v < n_vectors; ++v) here[v] = load(distances + node * n_lanes + v * lanes<T>);
    const int64_t first = graph.offsets[node], last = graph.offsets[node + 1];
    for (int64_t edge = first; edge < last; ++edge) {
      const int64_t target = graph.columns[edge];
      const Vector<T> length = splat(graph.values[edge]);
      T* there = distances + target * n_lanes;
      Bytes changed = {};
      BITFOLD_UNROLL
      for (int v = 0; v < n_vectors; ++v) {
        const Vector<T> before = load(there + v * lanes<T>);
        const Vector<T> after = lane_min(here[v] + length, before);
        store(there + v * lanes<T>, after);
        changed |= (Bytes)after ^ (Bytes)before;
      }
      flags[target] |= any_set(changed);
    }
    work += 1 + last - first;
  }
  return work;
}

}  // namespace

const SweepKernels sweep_kernels = {sweep<float>, sweep<double>};

}  // namespace bitfold::paths::BITFOLD_LEVEL
