// A top k in the caller's arrays, for the inner loops of other indexes.
#pragma once

#include "bitfold/bitfold.h"
#include "hamming/weighted.h"

struct bitfold_weights : bitfold::hamming::Weights {
  using Weights::Weights;
};

namespace bitfold::capi {

inline bool is_valid(const bitfold_codes* codes) {
  return codes && codes->n_rows >= 0 && (codes->data || codes->n_rows == 0) &&
         codes->n_bytes >= 1 && codes->n_bytes <= hamming::max_code_bytes &&
         codes->stride >= codes->n_bytes;
}

inline hamming::Codes view(const bitfold_codes& codes) {
  return {codes.data, codes.n_rows, codes.n_bytes, codes.stride};
}

bitfold_status scan(const uint8_t* query, const bitfold_codes* list, const int64_t* ids,
                    bitfold_top* top);
void sort_top(bitfold_top* top);

bitfold_status weighted_scan(const bitfold_weights* weights, const bitfold_codes* list,
                             const int64_t* ids, bitfold_weighted_top* top);
void sort_weighted_top(bitfold_weighted_top* top);

}  // namespace bitfold::capi
