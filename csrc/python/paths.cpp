#include "paths/paths.h"

#include "python/bridge.h"

namespace bitfold::python {
namespace {

template <typename T>
Array<T> shortest(const Array<int64_t>& offsets, const Array<int32_t>& columns,
                  const Array<T>& lengths, bool directed, const Array<int64_t>& sources,
                  int n_threads) {
  const Csr<T> graph = view(offsets, columns, lengths, offsets.size() - 1);
  Array<T> distances({static_cast<int64_t>(sources.size()), graph.rows});
  const auto output = mutable_view(distances);
  run(n_threads, [&](Context& context) {
    paths::shortest_paths(context, graph, directed, sources.data(), output);
  });
  return distances;
}

template <typename T>
py::tuple nearest(const Array<int64_t>& offsets, const Array<int32_t>& columns,
                  const Array<T>& lengths, bool directed, const Array<int64_t>& sources) {
  const Csr<T> graph = view(offsets, columns, lengths, offsets.size() - 1);
  Array<T> distances(graph.rows);
  Array<int64_t> source(graph.rows);
  run(1, [&](Context& context) {
    paths::nearest_source(context, graph, directed, sources.data(), sources.size(),
                          distances.mutable_data(), source.mutable_data());
  });
  return py::make_tuple(distances, source);
}

}  // namespace

void bind_paths(py::module_ module) {
  module.def("shortest", shortest<float>).def("shortest", shortest<double>);
  module.def("nearest", nearest<float>).def("nearest", nearest<double>);
}

}  // namespace bitfold::python
