#include <optional>

#include "hamming/jaccard_radius.h"
#include "multi_index/pairs.h"
#include "multi_index/peel.h"
#include "multi_index/tables.h"
#include "python/claimants.h"
#include "python/codes.h"

namespace bitfold::python {
namespace {

using namespace multi_index;

uint8_t last_bytes(CodeArray codes) {
  const auto bytes = codes.unchecked<2>();
  uint8_t any = 0;
  for (int64_t row = 0; row < bytes.shape(0); ++row) any |= bytes(row, bytes.shape(1) - 1);
  return any;
}

// Null if tables would not pay, or if there is no memory for them.
std::unique_ptr<Tables> build_tables(CodeArray codes, int n_bits, int max_distance, int n_threads) {
  const Codes all = view_codes(codes);
  return run(n_threads, [&](Context& context) -> std::unique_ptr<Tables> {
    const Split split = choose_split(all, n_bits, max_distance);
    try {
      return split.n_tables ? std::make_unique<Tables>(context, all, split) : nullptr;
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  });
}

py::tuple radius(const Tables& tables, CodeArray queries, CodeArray codes, int max_distance,
                 const Rows& rows, const Mask& mask, int64_t max_hits, int n_threads) {
  std::vector<int64_t> kept;
  const Base base = make_base(codes, rows, mask, kept);
  const Codes asked = view_codes(queries);
  return ragged_arrays(run(n_threads, [&](Context& context) {
    return tables.radius(context, asked, base, max_distance, max_hits);
  }));
}

py::tuple jaccard_radius(CodeArray queries, CodeArray codes, double min_similarity,
                         const Rows& rows, const Mask& mask, int64_t max_hits, int n_threads) {
  std::vector<int64_t> kept;
  const Base base = make_base(codes, rows, mask, kept);
  const Codes asked = view_codes(queries);
  return ragged_arrays(run(n_threads, [&](Context& context) {
    return hamming::jaccard_radius(context, asked, base, min_similarity, max_hits);
  }));
}

py::tuple pairs(CodeArray codes, int n_bits, int max_distance, int64_t max_pairs, int n_threads) {
  const Codes all = view_codes(codes);
  NearPairs found = run(n_threads, [&](Context& context) {
    return near_pairs(context, all, n_bits, max_distance, max_pairs);
  });
  return py::make_tuple(to_array(std::move(found.left)), to_array(std::move(found.right)),
                        to_array(std::move(found.distances)));
}

Array<int64_t> peel_codes(CodeArray codes, int n_bits, int max_distance, bool chains,
                          int n_threads) {
  const Codes all = view_codes(codes);
  return claimants_by(all.rows, n_threads, [&](Context& context, int64_t* claimants) {
    peel_by_distance(context, all, n_bits, max_distance, chains, claimants);
  });
}

Array<int64_t> peel_similar(CodeArray codes, double min_similarity, bool chains, int n_threads) {
  const Codes all = view_codes(codes);
  return claimants_by(all.rows, n_threads, [&](Context& context, int64_t* claimants) {
    peel_by_jaccard(context, all, min_similarity, chains, claimants);
  });
}

Array<int64_t> peel_listed(int64_t n_items, const Array<int64_t>& left, const Array<int64_t>& right,
                           bool chains) {
  return claimants_by(n_items, 1, [&](Context& context, int64_t* claimants) {
    peel_pairs(context, n_items, left.data(), right.data(), left.size(), chains, claimants);
  });
}

}  // namespace

void bind_multi_index(py::module_ module) {
  module.def("last_bytes", last_bytes);
  py::class_<Tables>(module, "Tables")
      .def("radius", radius)
      .def_property_readonly("nbytes", &Tables::n_bytes);
  module.def("rebuild_gain", [](std::optional<const Tables*> present, int64_t n_rows, int n_bits,
                                int max_distance, int64_t n_queries) {
    return Tables::rebuild_gain(present.value_or(nullptr), n_rows, n_bits, max_distance, n_queries);
  });
  module.def("build_tables", build_tables);
  module.def("jaccard_radius", jaccard_radius);
  module.def("pairs", pairs);
  module.def("peel_by_distance", peel_codes);
  module.def("peel_by_jaccard", peel_similar);
  module.def("peel_pairs", peel_listed);
}

}  // namespace bitfold::python
