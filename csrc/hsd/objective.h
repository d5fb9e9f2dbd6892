// The objective that HSD minimises.
#pragma once

#include "core/parallel.h"
#include "core/views.h"

namespace bitfold::hsd {

// Returns tr(H' L H) + beta |H' H - I|^2, and writes 2 L H + 4 beta H (H' H - I), which is its
// gradient when L is symmetric. `by_blas` leaves the products to the installed BLAS.
double objective(Context& context, Matrix<const double> L, Matrix<const double> H, double beta,
                 Matrix<double> gradient, bool by_blas = false);

}  // namespace bitfold::hsd
