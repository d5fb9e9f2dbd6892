#include <algorithm>

#include "hamming/search.h"
#include "python/codes.h"

namespace bitfold::python {
namespace {

template <typename Distance, auto kernel>
py::tuple topk(CodeArray queries, CodeArray codes, int64_t k, const Rows& rows, const Mask& mask,
               int n_threads) {
  std::vector<int64_t> kept;
  const Base base = make_base(codes, rows, mask, kept);
  const Codes asked = view_codes(queries);
  k = std::min(k, base.n_eligible());
  Array<Distance> distances({asked.rows, k});
  Array<int64_t> found({asked.rows, k});
  run(n_threads, [&, to_distances = mutable_view(distances), to_rows = mutable_view(found)](
                     Context& context) { kernel(context, asked, base, to_distances, to_rows); });
  return py::make_tuple(distances, found);
}

py::tuple radius(CodeArray queries, CodeArray codes, int64_t max_distance, const Rows& rows,
                 const Mask& mask, int64_t max_hits, int n_threads) {
  std::vector<int64_t> kept;
  const Base base = make_base(codes, rows, mask, kept);
  const Codes asked = view_codes(queries);
  RadiusHits hits = run(n_threads, [&](Context& context) {
    return hamming::radius(context, asked, base, max_distance, max_hits);
  });
  return ragged_arrays(std::move(hits));
}

Array<int32_t> pairwise(CodeArray a, CodeArray b, int n_threads) {
  const Codes left = view_codes(a), right = view_codes(b);
  Array<int32_t> distances({left.rows, right.rows});
  const auto output = mutable_view(distances);
  run(n_threads, [&](Context& context) { hamming::pairwise(context, left, right, output); });
  return distances;
}

Array<int32_t> distances_to(CodeArray queries, CodeArray codes, const Array<int64_t>& rows,
                            int n_threads) {
  const Codes asked = view_codes(queries), all = view_codes(codes);
  const auto wanted = view(rows);
  Array<int32_t> distances({wanted.rows, wanted.cols});
  const auto output = mutable_view(distances);
  run(n_threads,
      [&](Context& context) { hamming::distances_to(context, asked, all, wanted, output); });
  return distances;
}

}  // namespace

void bind_hamming(py::module_ module) {
  module.def("topk", topk<int32_t, hamming::topk>);
  module.def("jaccard_topk", topk<float, hamming::jaccard_topk>);
  module.def("radius", radius);
  module.def("pairwise", pairwise);
  module.def("distances_to", distances_to);
}

}  // namespace bitfold::python
