// The C table. Each entry checks its arguments, makes one call, and turns exceptions into codes.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>
#include <stdexcept>

#include "capi/top.h"
#include "hamming/search.h"
#include "hsd/objective.h"
#include "neighbors/knn.h"
#include "paths/paths.h"

namespace bitfold::capi {
namespace {

thread_local char error_text[200];

bitfold_status fail(bitfold_status status, const char* reason) {
  std::snprintf(error_text, sizeof error_text, "%s", reason);
  return status;
}

void require(bool condition, const char* reason) {
  if (!condition) throw std::invalid_argument(reason);
}

template <typename Body>
bitfold_status guarded(int n_threads, Body&& body) noexcept {
  try {
    require(n_threads >= 0, "n_threads is negative");
    Context context(n_threads);
    body(context);
    return BITFOLD_OK;
  } catch (const std::invalid_argument& error) {
    return fail(BITFOLD_INVALID_ARGUMENT, error.what());
  } catch (const TooManyHits& error) {
    return fail(BITFOLD_TOO_MANY_HITS, error.what());
  } catch (const std::bad_alloc&) {
    return fail(BITFOLD_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail(BITFOLD_INTERNAL_ERROR, error.what());
  }
}

template <typename T>
Matrix<T> matrix(T* data, int64_t rows, int64_t cols) {
  require(rows >= 0 && cols >= 0, "a size is negative");
  require(data || rows == 0 || cols == 0, "an array is NULL");
  return {data, rows, cols, cols};
}

template <typename Row>
void require_below(const Row* rows, int64_t count, int64_t limit, const char* reason) {
  require(std::all_of(rows, rows + count, [&](Row row) { return row >= 0 && row < limit; }),
          reason);
}

void require_codes(const bitfold_codes* queries, const bitfold_codes* codes) {
  require(is_valid(queries), "queries needs data, 1 to 8191 bytes a code, and a stride that long");
  require(is_valid(codes), "codes needs data, 1 to 8191 bytes a code, and a stride that long");
  require(queries->n_bytes == codes->n_bytes, "queries and codes differ in n_bytes");
}

bitfold_status topk(const bitfold_codes* queries, const bitfold_codes* codes, int64_t k,
                    int32_t* distances, int64_t* rows, int n_threads) {
  return guarded(n_threads, [&](Context& context) {
    require_codes(queries, codes);
    require(k <= codes->n_rows, "k exceeds the number of codes");
    hamming::topk(context, view(*queries), {view(*codes)}, matrix(distances, queries->n_rows, k),
                  matrix(rows, queries->n_rows, k));
  });
}

bitfold_status radius(const bitfold_codes* queries, const bitfold_codes* codes,
                      int64_t max_distance, int64_t max_hits, bitfold_hits* hits, int n_threads) {
  if (hits) *hits = {};
  return guarded(n_threads, [&](Context& context) {
    require(hits, "hits is NULL");
    require_codes(queries, codes);
    require(max_distance >= 0 && max_hits >= 0, "max_distance or max_hits is negative");
    auto* found = new hamming::RadiusHits(
        hamming::radius(context, view(*queries), {view(*codes)}, max_distance, max_hits));
    *hits = {found->offsets.data(), found->distances.data(), found->rows.data(), found};
  });
}

void free_hits(bitfold_hits* hits) {
  if (!hits) return;
  delete static_cast<hamming::RadiusHits*>(hits->owner);
  *hits = {};
}

bitfold_status distances_to(const bitfold_codes* queries, const bitfold_codes* codes,
                            const int64_t* rows, int64_t n_each, int32_t* distances,
                            int n_threads) {
  return guarded(n_threads, [&](Context& context) {
    require_codes(queries, codes);
    const Matrix<const int64_t> wanted = matrix(rows, queries->n_rows, n_each);
    require_below(rows, queries->n_rows * n_each, codes->n_rows, "a row is out of range");
    hamming::distances_to(context, view(*queries), view(*codes), wanted,
                          matrix(distances, queries->n_rows, n_each));
  });
}

bitfold_distance_fn checked_distance_function(int64_t n_bytes) {
  return n_bytes >= 1 && n_bytes <= hamming::max_code_bytes ? hamming::distance_function(n_bytes)
                                                            : nullptr;
}

bitfold_status knn(const float* base, int64_t n_rows, int64_t n_features, const float* queries,
                   int64_t n_queries, int64_t k, float* distances, int64_t* rows, int n_threads) {
  return guarded(n_threads, [&](Context& context) {
    const Matrix<const float> all = matrix(base, n_rows, n_features);
    const Matrix<const float> asked = queries ? matrix(queries, n_queries, n_features) : all;
    neighbors::knn(context, all, queries ? &asked : nullptr, matrix(distances, asked.rows, k),
                   matrix(rows, asked.rows, k));
  });
}

template <typename T>
bitfold_status shortest_paths(const bitfold_graph* graph, const T* lengths, const int64_t* sources,
                              int64_t n_sources, T* distances, int n_threads) {
  return guarded(n_threads, [&](Context& context) {
    require(graph && graph->offsets, "the graph or its offsets are NULL");
    const int64_t n = graph->n_nodes;
    const int64_t* offsets = graph->offsets;
    require(n >= 0 && n <= INT32_MAX, "n_nodes must be from 0 to 2^31 - 1");
    require(offsets[0] == 0 && std::is_sorted(offsets, offsets + n + 1),
            "offsets must start at 0, and never decrease");
    require_below(matrix(graph->targets, 1, offsets[n]).data, offsets[n], n,
                  "a target is out of range");
    require_below(matrix(sources, 1, n_sources).data, n_sources, n, "a source is out of range");
    lengths = matrix(lengths, 1, offsets[n]).data;
    require(std::all_of(lengths, lengths + offsets[n], [](T length) { return length >= 0; }),
            "a length is negative or NaN");
    paths::shortest_paths(context, Csr<T>{offsets, graph->targets, lengths, n, n},
                          graph->directed != 0, sources, matrix(distances, n_sources, n));
  });
}

bitfold_status hsd_objective(const double* L, const double* H, int64_t d, int64_t c, double beta,
                             double* value, double* gradient, int n_threads) {
  return guarded(n_threads, [&](Context& context) {
    require(value, "value is NULL");
    require(beta >= 0, "beta is negative or NaN");
    *value =
        hsd::objective(context, matrix(L, d, d), matrix(H, d, c), beta, matrix(gradient, d, c));
    require(std::isfinite(*value), "L, H or beta holds NaN or infinity, or the value overflows");
  });
}

bitfold_status weighted_topk(const float* queries, int64_t n_queries, int64_t n_bits,
                             const bitfold_codes* codes, int64_t k, float* distances, int64_t* rows,
                             int n_threads) {
  return guarded(n_threads, [&](Context& context) {
    require(is_valid(codes), "codes needs data, 1 to 8191 bytes a code, and a stride that long");
    require(n_bits > 0 && divide_up(n_bits, 8) == codes->n_bytes, "n_bits does not fit the codes");
    require(k <= codes->n_rows, "k exceeds the number of codes");
    const Matrix<const float> asked = matrix(queries, n_queries, n_bits);
    const Matrix<float> to_distances = matrix(distances, n_queries, k);
    const Matrix<int64_t> to_rows = matrix(rows, n_queries, k);
    const int n_workers = context.workers_for(0.1 * n_queries * codes->n_rows * codes->n_bytes);
    parallel_for(context, k ? n_queries : 0, n_workers, [&](int64_t q, int) {
      const bitfold_weights weights(asked.row(q), n_bits);
      bitfold_weighted_top top = {to_distances.row(q), to_rows.row(q), k, 0};
      weighted_scan(&weights, codes, nullptr, &top);
      sort_weighted_top(&top);
    });
  });
}

bitfold_status weigh(const float* query, int64_t n_bits, bitfold_weights** weights) {
  if (weights) *weights = nullptr;
  return guarded(1, [&](Context&) {
    require(query && weights, "query or weights is NULL");
    require(n_bits > 0 && n_bits <= 8 * hamming::max_code_bytes, "n_bits must be from 1 to 65528");
    *weights = new bitfold_weights(query, n_bits);
  });
}

void free_weights(bitfold_weights* weights) { delete weights; }

const char* simd() { return simd_name(simd_level()); }
const char* last_error() { return error_text; }

constexpr bitfold_api table = {
    BITFOLD_API_VERSION,
    simd,
    last_error,
    topk,
    radius,
    free_hits,
    distances_to,
    scan,
    sort_top,
    checked_distance_function,
    knn,
    shortest_paths<float>,
    shortest_paths<double>,
    hsd_objective,
    weighted_topk,
    weigh,
    free_weights,
    weighted_scan,
    sort_weighted_top,
};

}  // namespace
}  // namespace bitfold::capi

const bitfold_api* bitfold_linked_api(uint32_t version) {
  using namespace bitfold;
  // The level is chosen here, once, so that no entry can fail at it.
  if (capi::guarded(1, [](Context&) { simd_level(); }) != BITFOLD_OK) return nullptr;
  return version <= BITFOLD_API_VERSION ? &capi::table : nullptr;
}
