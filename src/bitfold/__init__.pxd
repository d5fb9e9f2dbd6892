# The C table for Cython: `from bitfold cimport bitfold_api, bitfold_get_api`.
# bitfold.h, in the folder that bitfold.get_include() names, documents each entry.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

cdef extern from "bitfold/bitfold.h":
    enum: BITFOLD_API_VERSION

    ctypedef enum bitfold_status:
        BITFOLD_OK
        BITFOLD_INVALID_ARGUMENT
        BITFOLD_OUT_OF_MEMORY
        BITFOLD_TOO_MANY_HITS
        BITFOLD_INTERNAL_ERROR

    ctypedef struct bitfold_codes:
        const uint8_t* data
        int64_t n_rows
        int64_t n_bytes
        int64_t stride

    ctypedef struct bitfold_hits:
        const int64_t* offsets
        const int32_t* distances
        const int64_t* rows
        void* owner

    ctypedef struct bitfold_top:
        int32_t* distances
        int64_t* ids
        int64_t k
        int64_t size

    ctypedef struct bitfold_weighted_top:
        float* distances
        int64_t* ids
        int64_t k
        int64_t size

    ctypedef struct bitfold_weights:
        pass

    ctypedef struct bitfold_graph:
        const int64_t* offsets
        const int32_t* targets
        int64_t n_nodes
        bint directed

    ctypedef int32_t (*bitfold_distance_fn)(
        const uint8_t* a, const uint8_t* b, int64_t n_bytes) noexcept nogil

    ctypedef struct bitfold_api:
        uint32_t version
        const char* (*simd)() noexcept nogil
        const char* (*last_error)() noexcept nogil
        bitfold_status (*topk)(
            const bitfold_codes* queries, const bitfold_codes* codes, int64_t k,
            int32_t* distances, int64_t* rows, int n_threads) noexcept nogil
        bitfold_status (*radius)(
            const bitfold_codes* queries, const bitfold_codes* codes, int64_t max_distance,
            int64_t max_hits, bitfold_hits* hits, int n_threads) noexcept nogil
        void (*free_hits)(bitfold_hits* hits) noexcept nogil
        bitfold_status (*distances_to)(
            const bitfold_codes* queries, const bitfold_codes* codes, const int64_t* rows,
            int64_t n_each, int32_t* distances, int n_threads) noexcept nogil
        bitfold_status (*scan)(
            const uint8_t* query, const bitfold_codes* list, const int64_t* ids,
            bitfold_top* top) noexcept nogil
        void (*sort_top)(bitfold_top* top) noexcept nogil
        bitfold_distance_fn (*distance_function)(int64_t n_bytes) noexcept nogil
        bitfold_status (*knn)(
            const float* base, int64_t n_rows, int64_t n_features, const float* queries,
            int64_t n_queries, int64_t k, float* distances, int64_t* rows, int n_threads) noexcept nogil
        bitfold_status (*shortest_paths_f32)(
            const bitfold_graph* graph, const float* lengths, const int64_t* sources,
            int64_t n_sources, float* distances, int n_threads) noexcept nogil
        bitfold_status (*shortest_paths_f64)(
            const bitfold_graph* graph, const double* lengths, const int64_t* sources,
            int64_t n_sources, double* distances, int n_threads) noexcept nogil
        bitfold_status (*hsd)(
            const double* L, const double* H, int64_t d, int64_t c, double beta, double* value,
            double* gradient, int n_threads) noexcept nogil
        bitfold_status (*weighted_topk)(
            const float* queries, int64_t n_queries, int64_t n_bits, const bitfold_codes* codes,
            int64_t k, float* distances, int64_t* rows, int n_threads) noexcept nogil
        bitfold_status (*weigh)(
            const float* query, int64_t n_bits, bitfold_weights** weights) noexcept nogil
        void (*free_weights)(bitfold_weights* weights) noexcept nogil
        bitfold_status (*weighted_scan)(
            const bitfold_weights* weights, const bitfold_codes* list, const int64_t* ids,
            bitfold_weighted_top* top) noexcept nogil
        void (*sort_weighted_top)(bitfold_weighted_top* top) noexcept nogil

    const bitfold_api* bitfold_get_api() except NULL
