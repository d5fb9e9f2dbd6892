#include <algorithm>

#include "core/bits.h"
#include "ids/id_table.h"
#include "ids/selection.h"
#include "python/bridge.h"

namespace bitfold::python {
namespace {

using ids::IdTable;

Array<int64_t> find_ids(IdTable& table, const Array<int64_t>& ids, const Array<int64_t>& wanted) {
  Array<int64_t> rows(wanted.size());
  run(1, [&, to = rows.mutable_data()](Context& context) {
    table.catch_up(context, ids.data(), ids.size());
    table.find(context, ids.data(), wanted.data(), wanted.size(), to);
  });
  return rows;
}

Array<int64_t> counted_rows(const Array<int64_t>& ids, int64_t first, uint64_t count) {
  Array<int64_t> rows(ids.size());
  std::transform(ids.data(), ids.data() + ids.size(), rows.mutable_data(), [&](uint64_t id) {
    return id - first < count ? static_cast<int64_t>(id - first) : -1;
  });
  return rows;
}

void hide_removed(Array<int64_t> rows, const Array<uint64_t>& live, const Array<int64_t>& recent) {
  const int64_t n_covered = 64 * live.size(), *first = recent.data(), *last = first + recent.size();
  const uint64_t* words = live.data();
  std::for_each(rows.mutable_data(), rows.mutable_data() + rows.size(), [&](int64_t& row) {
    const bool is_cleared = row >= 0 && row < n_covered && !has_bit(words, row);
    if (is_cleared || std::binary_search(first, last, row)) row = -1;
  });
}

void clear_bits(Array<uint64_t> mask, const Array<int64_t>& rows) {
  uint64_t* words = mask.mutable_data();
  std::for_each(rows.data(), rows.data() + rows.size(),
                [&](int64_t row) { clear_bit(words, row); });
}

py::tuple select_chosen(const Array<int64_t>& chosen, int64_t n_rows) {
  auto [rows, mask, size] =
      run(1, [&](Context&) { return ids::select_rows(chosen.data(), chosen.size(), n_rows); });
  if (mask.empty()) return py::make_tuple(to_array(std::move(rows)), py::none(), size);
  return py::make_tuple(py::none(), to_array(std::move(mask)), size);
}

// The offsets may come from a damaged file.
py::array strings_at(const Array<uint8_t>& text, const Array<int64_t>& offsets,
                     const Array<int64_t>& rows) {
  py::array strings(py::dtype::of<PyObject*>(),
                    std::vector(rows.shape(), rows.shape() + rows.ndim()));
  PyObject** to = static_cast<PyObject**>(strings.mutable_data());
  for (int64_t i = 0, n = rows.size(); i < n; ++i) {
    const int64_t row = rows.data()[i];
    if (row < 0 || row >= offsets.shape(0) - 1) throw py::index_error("a row is out of range");
    const int64_t begin = offsets.data()[row], end = offsets.data()[row + 1];
    if (begin < 0 || end < begin || end > text.shape(0)) {
      throw py::value_error("the index's file is damaged: an offset is out of range");
    }
    PyObject* string = PyUnicode_DecodeUTF8(reinterpret_cast<const char*>(text.data()) + begin,
                                            end - begin, nullptr);
    if (!string) throw py::error_already_set();
    Py_XSETREF(to[i], string);
  }
  return strings;
}

}  // namespace

void bind_ids(py::module_ module) {
  module.def("counted_rows", counted_rows);
  module.def("hide_removed", hide_removed);
  module.def("clear_bits", clear_bits);
  module.def("strings_at", strings_at);
  module.def("select", select_chosen);
  py::class_<IdTable>(module, "IdTable")
      .def(py::init<>())
      .def("find", find_ids)
      .def_property_readonly("nbytes", &IdTable::n_bytes);
}

}  // namespace bitfold::python
