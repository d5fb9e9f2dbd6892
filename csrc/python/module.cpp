// The extension module `bitfold._core`, with one submodule for each folder of kernels.
#include "bitfold/bitfold.h"
#include "core/blas.h"
#include "core/cpu_quota.h"
#include "core/hit_budget.h"
#include "core/simd.h"
#include "python/bridge.h"

namespace bitfold::python {

void bind_hamming(py::module_);
void bind_hsd(py::module_);
void bind_ids(py::module_);
void bind_linear(py::module_);
void bind_manifold(py::module_);
void bind_memory(py::module_);
void bind_metrics(py::module_);
void bind_multi_index(py::module_);
void bind_neighbors(py::module_);
void bind_paths(py::module_);
void bind_search(py::module_);

namespace {

std::vector<const char*> supported_levels() {
  std::vector<const char*> names;
  for (const Simd level : simd_levels) {
    if (cpu_supports(level)) names.push_back(simd_name(level));
  }
  return names;
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  simd_level();  // A wrong BITFOLD_SIMD fails the import.
  module.attr("progress_hook") = py::handle(progress_hook());
  module.attr("version") = BITFOLD_VERSION;
  module.attr("c_api") = py::capsule(bitfold_get_api(), "bitfold._core.c_api");
  py::register_exception<TooManyHits>(module, "TooManyHits", PyExc_ValueError);
  module.def("available_threads", available_threads);
  module.def("cpu_quota", cpu_quota);
  module.def("install_blas", [](const py::capsule& product) {
    blas::install(reinterpret_cast<blas::Product>(product.get_pointer()));
  });
  module.def("simd", [] { return simd_name(simd_level()); });
  module.def("simd_levels", supported_levels);
  module.def("use_simd", use_simd);

  bind_memory(module);
  bind_hamming(module.def_submodule("hamming"));
  bind_hsd(module.def_submodule("hsd"));
  bind_ids(module.def_submodule("ids"));
  bind_linear(module.def_submodule("linear"));
  bind_manifold(module.def_submodule("manifold"));
  bind_metrics(module.def_submodule("metrics"));
  bind_multi_index(module.def_submodule("multi_index"));
  bind_neighbors(module.def_submodule("neighbors"));
  bind_paths(module.def_submodule("paths"));
  bind_search(module.def_submodule("search"));
}

}  // namespace bitfold::python
