#include <stdexcept>

#include "linear/products.h"
#include "python/bridge.h"

namespace bitfold::python {
namespace {

// A map may come from a file, so its shapes are checked here, where they are trusted.
void check_shapes(bool agree) {
  if (!agree) throw std::invalid_argument("the shapes of the rows and the linear map disagree");
}

// Returns the projections or their packed signs, or None if some are not finite.
template <typename Project>
py::object collect(int64_t n_rows, int64_t n_values, bool packed, int n_threads, Project project) {
  linear::Output output{};
  py::object result;
  if (packed) {
    Array<uint8_t> codes({n_rows, divide_up(n_values, 8)});
    output.codes = codes.mutable_data();
    result = std::move(codes);
  } else {
    Array<float> values({n_rows, n_values});
    output.values = values.mutable_data();
    result = std::move(values);
  }
  const bool finite = run(n_threads, [&](Context& context) { return project(context, output); });
  return finite ? result : py::none();
}

template <typename T>
py::object project(const Array<T>& rows, const Array<double>& mean, double scale,
                   const Array<float>& weights, bool packed, int n_threads) {
  check_shapes(rows.ndim() == 2 && weights.ndim() == 2 && rows.shape(1) == weights.shape(0) &&
               mean.size() == weights.shape(0));
  return collect(rows.shape(0), weights.shape(1), packed, n_threads,
                 [&](Context& context, linear::Output output) {
                   return linear::project(context, view(rows), {mean.data(), scale}, view(weights),
                                          output);
                 });
}

template <typename T>
py::object project_sparse(const Array<int64_t>& offsets, const Array<int32_t>& columns,
                          const Array<T>& values, int64_t n_features, double scale,
                          const Array<double>& origin, const Array<float>& weights, bool packed,
                          int n_threads) {
  check_shapes(weights.ndim() == 2 && n_features == weights.shape(0) &&
               origin.size() == weights.shape(1));
  const Csr<T> rows = view(offsets, columns, values, n_features);
  return collect(
      rows.rows, weights.shape(1), packed, n_threads, [&](Context& context, linear::Output output) {
        return linear::project(context, rows, scale, origin.data(), view(weights), output);
      });
}

Array<float> multiply(const Array<int64_t>& offsets, const Array<int32_t>& columns,
                      const Array<float>& values, int64_t n_columns, const Array<float>& right,
                      int n_threads) {
  check_shapes(right.ndim() == 2 && n_columns == right.shape(0));
  const Csr<float> left = view(offsets, columns, values, n_columns);
  Array<float> product({left.rows, int64_t{right.shape(1)}});
  const Matrix<float> out = mutable_view(product);
  run(n_threads, [&](Context& context) { linear::multiply(context, left, view(right), out); });
  return product;
}

}  // namespace

void bind_linear(py::module_ module) {
  module.def("project_float32", project<float>);
  module.def("project_float64", project<double>);
  module.def("project_uint8", project<uint8_t>);
  module.def("project_sparse", project_sparse<float>);
  module.def("project_sparse", project_sparse<double>);
  module.def("multiply", multiply);
}

}  // namespace bitfold::python
