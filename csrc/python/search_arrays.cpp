#include "python/search_arrays.h"

namespace bitfold::python {
namespace {

using namespace search;

// Unlike an argument, this is never a converted copy, which would not outlive the call.
template <typename T>
Array<T> exactly(py::handle array) {
  if (!py::isinstance<Array<T>>(array))
    throw py::type_error("an array has the wrong type or layout");
  return py::reinterpret_borrow<Array<T>>(array);
}

template <typename T>
Array<T> field(py::handle object, const char* name) {
  return exactly<T>(object.attr(name));
}

Element element_of(const py::array& values) {
  const py::dtype type = values.dtype();
  const bool is_laid_out = values.flags() & py::array::c_style &&
                           reinterpret_cast<uintptr_t>(values.data()) % type.itemsize() == 0;
  if (is_laid_out) {
    switch (type.char_()) {
      case 'f':
        return Element::float32;
      case 'd':
        return Element::float64;
      case 'e':
        return Element::float16;
      case 'B':
        return Element::uint8;
      case 'b':
        return Element::int8;
    }
  }
  throw py::type_error("rows have the wrong type or layout");
}

Postings view_postings(py::handle postings) {
  const auto columns = field<int32_t>(postings, "columns");
  const auto values = field<float>(postings, "values");
  return {columns.data(),
          columns.size(),
          field<int64_t>(postings, "offsets").data(),
          field<uint32_t>(postings, "rows").data(),
          values.data(),
          values.size(),
          field<double>(postings, "lengths").data()};
}

}  // namespace

Metric metric_named(const std::string& name) {
  return name == "euclidean" ? Metric::euclidean : name == "cosine" ? Metric::cosine : Metric::dot;
}

RowSet view_set(py::handle set) {
  if (!py::isinstance<py::tuple>(set)) {
    const auto values = py::reinterpret_borrow<py::array>(set);
    return {element_of(values), values.data(), values.shape(0), values.shape(1), nullptr, nullptr,
            values.size()};
  }
  const auto parts = py::reinterpret_borrow<py::tuple>(set);
  const auto offsets = exactly<int64_t>(parts[0]);
  const auto columns = exactly<int32_t>(parts[1]);
  const auto values = py::reinterpret_borrow<py::array>(parts[2]);
  return {element_of(values),
          values.data(),
          offsets.size() - 1,
          parts[3].cast<int64_t>(),
          offsets.data(),
          columns.data(),
          std::min(columns.size(), values.size())};
}

Rows view_rows(const py::sequence& sets) {
  return {view_set(sets[0]), sets.size() > 1 ? view_set(sets[1]) : RowSet{}};
}

Frame view_frame(py::handle frame) {
  const auto signs = field<float>(frame, "signs");
  return {metric_named(frame.attr("metric").cast<std::string>()),
          field<double>(frame, "origin").data(),
          frame.attr("scale").cast<double>(),
          signs.data(),
          signs.shape(0),
          frame.attr("record_bytes").cast<int64_t>()};
}

Centres view_centres(py::handle centres) {
  const auto values = field<float>(centres, "values"), steps = field<float>(centres, "steps");
  const auto local = field<uint32_t>(centres, "local");
  const RoundedCentres rounded{field<uint8_t>(centres, "blocks").data(), steps.data(),
                               field<float>(centres, "squared_lengths").data(), steps.size()};
  return {values.data(), field<float>(centres, "own_keys").data(),
          rounded,       local.data(),
          local.size(),  values.shape(0)};
}

Cells view_cells(py::handle cells) {
  const auto rows = field<uint32_t>(cells, "rows"), links = field<uint32_t>(cells, "links");
  return {view_frame(cells.attr("frame")),
          view_centres(cells.attr("centres")),
          field<int64_t>(cells, "offsets").data(),
          field<uint8_t>(cells, "records").data(),
          rows.data(),
          field<uint32_t>(cells, "positions").data(),
          links.size() ? links.data() : nullptr,
          rows.size()};
}

Part view_part(py::handle part) {
  Part view{part.attr("first").cast<int64_t>(), part.attr("n_rows").cast<int64_t>(), {}, {}};
  const py::object structure = part.attr("structure");
  if (py::hasattr(structure, "records")) {
    view.cells = view_cells(structure);
  } else {
    view.postings = view_postings(structure);
  }
  return view;
}

}  // namespace bitfold::python
