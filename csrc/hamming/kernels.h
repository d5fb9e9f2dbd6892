// The Hamming scans that are compiled once per instruction set.
#pragma once

#include "core/simd.h"
#include "hamming/sink.h"

namespace bitfold::hamming {

// Codes that lie together in memory, and their place in a longer scan.
struct Run {
  Codes codes;
  int64_t first;         // the position of codes.row(0); a multiple of block_rows
  const uint64_t* mask;  // if not null, one bit a position: whether it may be a hit
};

using DistanceFunction = int32_t (*)(const uint8_t* a, const uint8_t* b, int64_t n_bytes);

// For one query: reads the codes where they lie.
struct RowKernels {
  void (*scan)(const uint8_t* query, const Run& run, Sink& sink);
  DistanceFunction (*distance_function)(int64_t n_bytes);
};
BITFOLD_DISPATCH(RowKernels, row_kernels)

// For many queries: first transposes the codes into a tile, so that a vector holds the same byte of
// many codes, and their distances need no horizontal sum.
struct TileKernels {
  int span_rows;  // a tile is made of whole spans of this many codes
  int expansion;  // bytes of tile for each byte of code

  // Reads whole spans, and each row up to a multiple of 16 bytes. `tile` is aligned to 64 bytes.
  void (*transpose)(Codes codes, void* tile);
  void (*scan)(Codes queries, const Run& run, const void* tile, Sink* const* sinks);
};
BITFOLD_DISPATCH(TileKernels, tile_kernels)

}  // namespace bitfold::hamming
