// What every binding shares: NumPy arrays as views, and a native call without the GIL.
//
// The Python layer has checked values and shapes. A binding makes views, and makes one call.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <utility>
#include <vector>

#include "core/parallel.h"
#include "core/views.h"
#include "python/gil.h"

namespace bitfold::python {

namespace py = pybind11;

// An argument of this type is copied only if it is not C-contiguous, or has a type that converts
// to T safely.
template <typename T>
using Array = py::array_t<T, py::array::c_style>;

template <typename T>
Matrix<const T> view(const Array<T>& array) {
  return {array.data(), array.shape(0), array.shape(1), array.shape(1)};
}

template <typename T>
Matrix<T> mutable_view(Array<T>& array) {
  return {array.mutable_data(), array.shape(0), array.shape(1), array.shape(1)};
}

template <typename T>
Csr<T> view(const Array<int64_t>& offsets, const Array<int32_t>& columns, const Array<T>& values,
            int64_t n_columns) {
  return {offsets.data(), columns.data(), values.data(), offsets.size() - 1, n_columns};
}

// Hands a vector's memory to NumPy, with no copy.
template <typename T>
Array<T> to_array(std::vector<T>&& values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(owned.get(), [](void* p) { delete static_cast<std::vector<T>*>(p); });
  const std::vector<T>& kept = *owned.release();
  return Array<T>(kept.size(), kept.data(), owner);
}

// The offsets, distances and rows of a search by threshold.
template <typename Hits>
py::tuple ragged_arrays(Hits hits) {
  return py::make_tuple(to_array(std::move(hits.offsets)), to_array(std::move(hits.distances)),
                        to_array(std::move(hits.rows)));
}

// Returns kernel(context), run without the GIL.
template <typename Kernel>
auto run(int n_threads, Kernel&& kernel) {
  Context context(n_threads, poll_python);
  const WithoutGil released;
  return kernel(context);
}

}  // namespace bitfold::python
