#include "hsd/objective.h"
#include "python/bridge.h"

namespace bitfold::python {
namespace {

py::tuple objective(const Array<double>& L, const Array<double>& H, double beta, bool by_blas,
                    int n_threads) {
  Array<double> gradient({H.shape(0), H.shape(1)});
  const auto output = mutable_view(gradient);
  const double value = run(n_threads, [&](Context& context) {
    return hsd::objective(context, view(L), view(H), beta, output, by_blas);
  });
  return py::make_tuple(value, gradient);
}

}  // namespace

void bind_hsd(py::module_ module) { module.def("objective", objective); }

}  // namespace bitfold::python
