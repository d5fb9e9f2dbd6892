// The objects of bitfold.search as the kernels' views. Python has checked their shapes, and the
// caller keeps them alive.
#pragma once

#include "python/bridge.h"
#include "search/searcher.h"

namespace bitfold::python {

search::Metric metric_named(const std::string& name);

// A contiguous, aligned 2-D array, or a tuple of CSR offsets, columns and values, and a width.
search::RowSet view_set(py::handle set);
// A sequence of one or two such sets.
search::Rows view_rows(const py::sequence& sets);

search::Frame view_frame(py::handle frame);
search::Centres view_centres(py::handle centres);
search::Cells view_cells(py::handle cells);
search::Part view_part(py::handle part);

}  // namespace bitfold::python
