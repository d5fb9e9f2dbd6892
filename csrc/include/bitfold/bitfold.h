/* bitfold's kernels for C, C++ and Cython: one table of functions over raw pointers.
 *
 * bitfold_get_api() gives the table. In a Python extension, include <Python.h> first; nothing is
 * linked. Without Python, use pkg-config or the meson dependency.
 *
 * No function needs the GIL, keeps a pointer or throws, and all may run in many threads at once.
 * Matrices are row-major. `n_threads` is the most to use, and 0 means all that are available. */
#ifndef BITFOLD_BITFOLD_H
#define BITFOLD_BITFOLD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A later version only adds entries to the end of the table. */
#define BITFOLD_API_VERSION 2

typedef enum bitfold_status {
  BITFOLD_OK = 0,
  BITFOLD_INVALID_ARGUMENT = 1,
  BITFOLD_OUT_OF_MEMORY = 2,
  BITFOLD_TOO_MANY_HITS = 3,
  BITFOLD_INTERNAL_ERROR = 4
} bitfold_status;

/* Packed codes of 1 to 8191 bytes. Row i starts at data + i * stride, with any alignment. */
typedef struct bitfold_codes {
  const uint8_t* data;
  int64_t n_rows;
  int64_t n_bytes;
  int64_t stride; /* at least n_bytes */
} bitfold_codes;

/* Query q's hits are the entries from offsets[q] up to offsets[q + 1]. */
typedef struct bitfold_hits {
  const int64_t* offsets;
  const int32_t* distances;
  const int64_t* rows;
  void* owner;
} bitfold_hits;

/* The nearest k so far, in the caller's two arrays of k entries. Start with size 0. */
typedef struct bitfold_top {
  int32_t* distances;
  int64_t* ids;
  int64_t k;
  int64_t size;
} bitfold_top;

/* The same for weighted distances. */
typedef struct bitfold_weighted_top {
  float* distances;
  int64_t* ids;
  int64_t k;
  int64_t size;
} bitfold_weighted_top;

typedef struct bitfold_weights bitfold_weights;

/* Edges in compressed sparse rows. Node i's are those from offsets[i] up to offsets[i + 1]. */
typedef struct bitfold_graph {
  const int64_t* offsets;
  const int32_t* targets;
  int64_t n_nodes;
  int directed; /* if 0, each edge also leads back */
} bitfold_graph;

typedef int32_t (*bitfold_distance_fn)(const uint8_t* a, const uint8_t* b, int64_t n_bytes);

typedef struct bitfold_api {
  uint32_t version;

  /* "scalar", "avx2", "avx512" or "neon". */
  const char* (*simd)(void);

  /* Why this thread's last failed call failed. The two scans do not set it. */
  const char* (*last_error)(void);

  /* Each query's k nearest codes, by distance and then by row, in two n_queries x k arrays.
   * k is at most codes->n_rows. */
  bitfold_status (*topk)(const bitfold_codes* queries, const bitfold_codes* codes, int64_t k,
                         int32_t* distances, int64_t* rows, int n_threads);

  /* Every code at most max_distance away, in the same order. Release `hits` with free_hits. */
  bitfold_status (*radius)(const bitfold_codes* queries, const bitfold_codes* codes,
                           int64_t max_distance, int64_t max_hits, bitfold_hits* hits,
                           int n_threads);
  void (*free_hits)(bitfold_hits* hits);

  /* The distance from each query to its own rows. Both arrays are n_queries x n_each. */
  bitfold_status (*distances_to)(const bitfold_codes* queries, const bitfold_codes* codes,
                                 const int64_t* rows, int64_t n_each, int32_t* distances,
                                 int n_threads);

  /* The next three neither allocate nor lock, and run on the calling thread.
   *
   * `scan` offers each code of a list to `top`, under ids[i], or under i if ids is NULL. The lower
   * id wins a tie, so the order of the lists does not matter. Between scans `top` is a heap, with
   * its worst entry first. After the last, `sort_top` puts the nearest first. */
  bitfold_status (*scan)(const uint8_t* query, const bitfold_codes* list, const int64_t* ids,
                         bitfold_top* top);
  void (*sort_top)(bitfold_top* top);

  /* The distance of two codes, to be called with this n_bytes only. NULL if it is out of range. */
  bitfold_distance_fn (*distance_function)(int64_t n_bytes);

  /* Each query's k nearest rows by Euclidean distance, exactly, in two n_queries x k arrays. If
   * `queries` is NULL, n_queries is ignored, and each row gets its k nearest other rows. */
  bitfold_status (*knn)(const float* base, int64_t n_rows, int64_t n_features, const float* queries,
                        int64_t n_queries, int64_t k, float* distances, int64_t* rows,
                        int n_threads);

  /* Distances from each source to every node, in an n_sources x n_nodes array. There is one length
   * an edge, none negative. Unreachable is infinity. */
  bitfold_status (*shortest_paths_f32)(const bitfold_graph* graph, const float* lengths,
                                       const int64_t* sources, int64_t n_sources, float* distances,
                                       int n_threads);
  bitfold_status (*shortest_paths_f64)(const bitfold_graph* graph, const double* lengths,
                                       const int64_t* sources, int64_t n_sources, double* distances,
                                       int n_threads);

  /* tr(H' L H) + beta |H' H - I|^2, and its gradient 2 L H + 4 beta H (H' H - I). L is d x d and
   * symmetric; H and the gradient are d x c. */
  bitfold_status (*hsd)(const double* L, const double* H, int64_t d, int64_t c, double beta,
                        double* value, double* gradient, int n_threads);

  /* Since version 2.
   *
   * As `topk`, for queries that are not rounded to bits. A query is n_bits numbers, whose positive
   * ones stand for 1 bits, from the highest bit of the first byte on. Its distance to a code is the
   * sum of the sizes of the numbers whose bits the code does not match. */
  bitfold_status (*weighted_topk)(const float* queries, int64_t n_queries, int64_t n_bits,
                                  const bitfold_codes* codes, int64_t k, float* distances,
                                  int64_t* rows, int n_threads);

  /* As `scan`, for such a query. `weigh` prepares it once, for any number of lists and threads, and
   * `free_weights` releases that. */
  bitfold_status (*weigh)(const float* query, int64_t n_bits, bitfold_weights** weights);
  void (*free_weights)(bitfold_weights* weights);
  bitfold_status (*weighted_scan)(const bitfold_weights* weights, const bitfold_codes* list,
                                  const int64_t* ids, bitfold_weighted_top* top);
  void (*sort_weighted_top)(bitfold_weighted_top* top);
} bitfold_api;

#if defined(BITFOLD_LINKED)

__attribute__((visibility("default"))) const bitfold_api* bitfold_linked_api(uint32_t version);

/* NULL if the library is older than this header, or BITFOLD_SIMD names a level that the CPU lacks.
 */
static inline const bitfold_api* bitfold_get_api(void) {
  return bitfold_linked_api(BITFOLD_API_VERSION);
}

#elif defined(Py_PYTHON_H)

/* Call once, with the GIL held. On failure it returns NULL, with a Python exception set. */
static inline const bitfold_api* bitfold_get_api(void) {
  const bitfold_api* api = (const bitfold_api*)PyCapsule_Import("bitfold._core.c_api", 0);
  if (api && api->version < BITFOLD_API_VERSION) {
    PyErr_SetString(PyExc_ImportError, "the installed bitfold is older than the bitfold.h in use");
    return NULL;
  }
  return api;
}

#endif

#ifdef __cplusplus
}
#endif

#endif
