#include "manifold/kernels.h"

#include "simd/distance.h"
#include "simd/vector.h"

namespace bitfold::manifold::BITFOLD_LEVEL {
namespace {

using namespace bitfold::BITFOLD_LEVEL;
using Floats = Vector<float>;
constexpr int width = lanes<float>;

BITFOLD_INLINE void offer(Nearest nearest, float square, int64_t row) {
  int64_t place = nearest.k - 1;
  if (!(square < nearest.squares[place])) return;
  for (; place > 0 && square < nearest.squares[place - 1]; --place) {
    nearest.squares[place] = nearest.squares[place - 1];
    nearest.rows[place] = nearest.rows[place - 1];
  }
  nearest.squares[place] = square;
  nearest.rows[place] = row;
}

constexpr int n_vectors = block_rows / width;

template <int n_queries>
void scan_together(const float* blocks, int64_t n_dimensions, int64_t begin, int64_t end,
                   const Query* queries) {
  for (int64_t first = begin - begin % block_rows; first < end; first += block_rows) {
    const float* column = blocks + first * n_dimensions;
    Floats sums[n_queries][n_vectors] = {};
    for (int64_t j = 0; j < n_dimensions; ++j, column += block_rows) {
      BITFOLD_UNROLL
      for (int v = 0; v < n_vectors; ++v) {
        const Floats values = load(column + v * width);
        BITFOLD_UNROLL
        for (int q = 0; q < n_queries; ++q) {
          const Floats difference = splat(queries[q].point[j]) - values;
          sums[q][v] += difference * difference;
        }
      }
    }
    BITFOLD_UNROLL
    for (int q = 0; q < n_queries; ++q) {
      const Nearest nearest = queries[q].nearest;
      float squares[block_rows];
      uint32_t nearer = 0;
      BITFOLD_UNROLL
      for (int v = 0; v < n_vectors; ++v) {
        store(squares + v * width, sums[q][v]);
        nearer |= less_mask(sums[q][v], splat(nearest.squares[nearest.k - 1])) << (v * width);
      }
      for (; nearer; nearer &= nearer - 1) {
        const int64_t row = first + __builtin_ctz(nearer);
        if (row >= begin && row < end) offer(nearest, squares[row - first], row);
      }
    }
  }
}

void scan(const float* blocks, int64_t n_dimensions, int64_t begin, int64_t end,
          const Query* queries, int64_t n_queries) {
  // Queries share each load, and eight sums hide the latency of one.
  constexpr int together = greater(8 / n_vectors, 1);
  int64_t q = 0;
  for (; q + together <= n_queries; q += together) {
    scan_together<together>(blocks, n_dimensions, begin, end, queries + q);
  }
  for (; q < n_queries; ++q) scan_together<1>(blocks, n_dimensions, begin, end, queries + q);
}

// Two points at distance d have the affinity 1 / (1 + steepness d^2).
constexpr float steepness = 5;
constexpr float repulsion = 2;
constexpr int n_strangers = 6;

// SplitMix64, as a function of a counter, so that no draw depends on which thread makes it.
BITFOLD_INLINE int64_t random_row(uint64_t counter, int64_t n_rows) {
  uint64_t bits = counter * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return ((bits >> 32) * n_rows) >> 32;
}

BITFOLD_INLINE float affinity(const float* a, const float* b, int64_t n) {
  return 1 / (1 + steepness * static_cast<float>(squared_distance<float>(a, b, n)));
}

BITFOLD_INLINE void add_force(float* force, const float* point, const float* towards, int64_t n,
                              float strength) {
  for (int64_t j = 0; j < n; j += width) {
    store(force + j, load(force + j) + strength * (load(towards + j) - load(point + j)));
  }
}

BITFOLD_INLINE void move_row(Csr<float> walk, Matrix<const float> from, int64_t n, int64_t row,
                             float* __restrict moved, float rate, uint64_t seed) {
  const float* point = from.row(row);
  const float* strangers[n_strangers];
  for (int s = 0; s < n_strangers; ++s) {
    strangers[s] = from.row(random_row(seed + row * n_strangers + s, from.rows));
    __builtin_prefetch(strangers[s]);
  }
  for (int64_t j = 0; j < n; j += width) store(moved + j, Floats{});
  float total_pull = 1e-9f;
  for (int64_t edge = walk.offsets[row]; edge < walk.offsets[row + 1]; ++edge) {
    const float* neighbour = from.row(walk.columns[edge]);
    const float pull = walk.values[edge] * affinity(point, neighbour, n);
    add_force(moved, point, neighbour, n, pull);
    total_pull += pull;
  }
  for (const float* stranger : strangers) {
    const float near = affinity(point, stranger, n);
    add_force(moved, point, stranger, n, -repulsion / n_strangers * near * near);
  }
  // At a rate of 1 the pulls alone take a point to their weighted mean, so no step overshoots.
  Floats squares = {};
  for (int64_t j = 0; j < n; j += width) {
    const Floats position = load(point + j) + rate / total_pull * load(moved + j);
    store(moved + j, position);
    squares += position * position;
  }
  const float to_sphere = 1 / __builtin_sqrtf(lane_sum<float>(squares) + 1e-30f);
  for (int64_t j = 0; j < n; j += width) store(moved + j, load(moved + j) * to_sphere);
}

void move(Csr<float> walk, Matrix<const float> from, Matrix<float> to, int64_t begin, int64_t end,
          float rate, uint64_t seed) {
  for (int64_t row = begin; row < end; ++row) {
    // The usual width gets a copy of its own, whose loops unroll into registers.
    if (from.cols == layout_columns) {
      move_row(walk, from, layout_columns, row, to.row(row), rate, seed);
    } else {
      move_row(walk, from, from.cols, row, to.row(row), rate, seed);
    }
  }
}

void shorten(float* shortest, const float* paths, int64_t n, float first_edge) {
  for (int64_t j = 0; j < n; ++j) shortest[j] = lesser(shortest[j], first_edge + paths[j]);
}

}  // namespace

const Kernels kernels = {scan, move, shorten};

}  // namespace bitfold::manifold::BITFOLD_LEVEL
