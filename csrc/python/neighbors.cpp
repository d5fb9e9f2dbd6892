#include <optional>
#include <tuple>

#include "neighbors/knn.h"
#include "python/bridge.h"

namespace bitfold::python {
namespace {

template <typename T>
using SparseArrays = std::tuple<Array<int64_t>, Array<int32_t>, Array<T>, int64_t>;

using python::view;

template <typename T>
Csr<T> view(const SparseArrays<T>& parts) {
  return view(std::get<0>(parts), std::get<1>(parts), std::get<2>(parts), std::get<3>(parts));
}

template <typename T, typename Arrays>
py::tuple knn(const Arrays& base, const std::optional<Arrays>& queries, int64_t k,
              std::optional<std::pair<uint64_t, double>> how, int n_threads) {
  const auto base_view = view(base), query_view = view(queries ? *queries : base);
  Array<T> distances({query_view.rows, k});
  Array<int64_t> rows({query_view.rows, k});
  const Matrix<T> distances_view = mutable_view(distances);
  const Matrix<int64_t> rows_view = mutable_view(rows);
  const auto* given = queries ? &query_view : nullptr;
  run(n_threads, [&](Context& context) {
    if (how)
      return neighbors::approximate_knn(context, base_view, given, {how->first, how->second},
                                        distances_view, rows_view);
    neighbors::knn(context, base_view, given, distances_view, rows_view);
  });
  return py::make_tuple(distances, rows);
}

template <typename T, typename Arrays>
py::tuple radius(const Arrays& base, const std::optional<Arrays>& queries, double radius,
                 int64_t max_hits, int n_threads) {
  const auto base_view = view(base), query_view = view(queries ? *queries : base);
  const auto* given = queries ? &query_view : nullptr;
  const T rounded = std::min<double>(radius, std::numeric_limits<T>::max());
  neighbors::Ragged<T> found = run(n_threads, [&](Context& context) {
    return neighbors::radius_neighbors(context, base_view, given, rounded, max_hits);
  });
  return py::make_tuple(to_array(std::move(found.offsets)), to_array(std::move(found.distances)),
                        to_array(std::move(found.rows)));
}

template <typename T>
void bind(py::module_& module) {
  module.def("knn", knn<T, Array<T>>).def("knn", knn<T, SparseArrays<T>>);
  module.def("radius", radius<T, Array<T>>).def("radius", radius<T, SparseArrays<T>>);
}

}  // namespace

void bind_neighbors(py::module_ module) {
  bind<float>(module);
  bind<double>(module);
  py::register_exception<neighbors::TooSlow>(module, "TooSlow");
}

}  // namespace bitfold::python
