// The vectors that are searched, and the queries: dense or sparse, in any stored type.
#pragma once

#include "core/views.h"

namespace bitfold::search {

enum class Metric { euclidean, cosine, dot };
enum class Element { uint8, int8, float16, float32, float64 };

// Rows that are dense if `offsets` is null, and otherwise compressed, with ascending columns.
// Offsets may come from a damaged file, so they are checked as they are read.
struct RowSet {
  Element element;
  const void* values;
  int64_t n_rows, width;
  const int64_t* offsets;
  const int32_t* columns;
  int64_t n_values;
};

// Calls visit(values) with the values as their own type.
template <typename Visit>
BITFOLD_INLINE auto with_values(const RowSet& rows, Visit&& visit) {
  if (rows.element == Element::float32) return visit(static_cast<const float*>(rows.values));
  if (rows.element == Element::uint8) return visit(static_cast<const uint8_t*>(rows.values));
  if (rows.element == Element::int8) return visit(static_cast<const int8_t*>(rows.values));
  if (rows.element == Element::float16) return visit(static_cast<const Float16*>(rows.values));
  return visit(static_cast<const double*>(rows.values));
}

// The rows of `head`, which may be mapped from a file, then those of `tail`.
struct Rows {
  RowSet head, tail;

  BITFOLD_INLINE int64_t size() const { return head.n_rows + tail.n_rows; }
  BITFOLD_INLINE int64_t width() const { return head.width; }
  BITFOLD_INLINE bool is_sparse() const { return head.offsets; }

  // The set that has `row`, which becomes a row of that set.
  BITFOLD_INLINE const RowSet& set_of(int64_t& row) const {
    if (row < head.n_rows) return head;
    row -= head.n_rows;
    return tail;
  }
};

// Some of the rows, as queries: those that `chosen` lists, or else all.
struct Queries {
  Rows rows;
  const int64_t* chosen;
  int64_t count;
  bool are_stored;  // whether these are the searched rows, each to be left out of its own result

  BITFOLD_INLINE int64_t row(int64_t i) const { return chosen ? chosen[i] : i; }
};

// Throws std::invalid_argument, for a value from a file that points outside its array.
[[noreturn]] void refuse_damage();

}  // namespace bitfold::search
