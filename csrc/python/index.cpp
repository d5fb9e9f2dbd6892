#include <sys/mman.h>

#include <optional>

#include "index/duplicates.h"
#include "index/huge_pages.h"
#include "index/id_table.h"
#include "index/rerank.h"
#include "index/selection.h"
#include "index/tables.h"
#include "python/codes.h"

namespace bitfold::python {
namespace {

// Zeroed bytes that take memory only once they are written to: `wanted` of them if the system
// grants so many addresses, and otherwise `least`.
Array<uint8_t> reserve(size_t least, size_t wanted) {
  struct Mapping {
    void* start;
    size_t size;
  };
  for (const size_t size : {wanted, least}) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (start == MAP_FAILED) continue;
    prefer_huge_pages(start, size);
    const py::capsule owner(new Mapping{start, size}, [](void* pointer) {
      const std::unique_ptr<Mapping> mapping(static_cast<Mapping*>(pointer));
      munmap(mapping->start, mapping->size);
    });
    return Array<uint8_t>(size, static_cast<uint8_t*>(start), owner);
  }
  throw std::bad_alloc();
}

uint8_t last_bytes(CodeArray codes) {
  const auto bytes = codes.unchecked<2>();
  uint8_t any = 0;
  for (int64_t row = 0; row < bytes.shape(0); ++row) any |= bytes(row, bytes.shape(1) - 1);
  return any;
}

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

void hide_removed(Array<int64_t> rows, const Array<uint64_t>& live) {
  const uint64_t* words = live.data();
  std::for_each(rows.mutable_data(), rows.mutable_data() + rows.size(), [&](int64_t& row) {
    if (row >= 0 && !(words[row / 64] >> row % 64 & 1)) row = -1;
  });
}

void clear_bits(Array<uint64_t> live, const Array<int64_t>& rows) {
  uint64_t* words = live.mutable_data();
  std::for_each(rows.data(), rows.data() + rows.size(),
                [&](int64_t row) { words[row / 64] &= ~(uint64_t{1} << row % 64); });
}

py::tuple select_chosen(const Array<int64_t>& chosen, int64_t n_rows) {
  auto [rows, mask, size] =
      run(1, [&](Context&) { return select_rows(chosen.data(), chosen.size(), n_rows); });
  if (mask.empty()) return py::make_tuple(to_array(std::move(rows)), py::none(), size);
  return py::make_tuple(py::none(), to_array(std::move(mask)), size);
}

// Null if tables would not pay, or if there is no memory for them.
std::unique_ptr<Tables> build_tables(CodeArray codes, int n_bits, int max_distance, int n_threads) {
  const Codes all = view_codes(codes);
  return run(n_threads, [&](Context& context) -> std::unique_ptr<Tables> {
    const Split split = choose_split(all, n_bits, max_distance);
    try {
      return split.n_tables ? std::make_unique<Tables>(context, all, split) : nullptr;
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  });
}

py::tuple radius(const Tables& tables, CodeArray queries, CodeArray codes, int max_distance,
                 const Rows& rows, const Mask& mask, int64_t max_hits, int n_threads) {
  std::vector<int64_t> kept;
  const Base base = make_base(codes, rows, mask, kept);
  const Codes asked = view_codes(queries);
  RadiusHits hits = run(n_threads, [&](Context& context) {
    return tables.radius(context, asked, base, max_distance, max_hits);
  });
  return to_arrays(std::move(hits));
}

py::tuple pairs(CodeArray codes, int n_bits, int max_distance, int64_t max_pairs, int n_threads) {
  const Codes all = view_codes(codes);
  NearPairs found = run(n_threads, [&](Context& context) {
    return near_pairs(context, all, n_bits, max_distance, max_pairs);
  });
  return py::make_tuple(to_array(std::move(found.left)), to_array(std::move(found.right)),
                        to_array(std::move(found.distances)));
}

py::tuple groups(CodeArray codes, int n_bits, int max_distance, int n_threads) {
  const Codes all = view_codes(codes);
  Groups found = run(
      n_threads, [&](Context& context) { return near_groups(context, all, n_bits, max_distance); });
  return py::make_tuple(to_array(std::move(found.offsets)), to_array(std::move(found.rows)));
}

// A RowSet, and the arrays that it points into.
class HeldRows {
 public:
  explicit HeldRows(const py::array& values) {
    hold(values);
    set.n_rows = values.shape(0);
    set.width = values.shape(1);
  }

  HeldRows(Array<int64_t> offsets, Array<int32_t> columns, const py::array& values, int64_t width)
      : offsets_(offsets), columns_(columns) {
    hold(values);
    set = {set.element,
           set.values,
           offsets.size() - 1,
           width,
           offsets.data(),
           columns.data(),
           std::min(columns.size(), values.size())};
  }

  RowSet set{};

 private:
  void hold(const py::array& values) {
    if (py::isinstance<py::array_t<uint8_t, 0>>(values)) {
      set.element = Element::uint8;
    } else if (py::isinstance<py::array_t<float, 0>>(values)) {
      set.element = Element::float32;
    } else if (py::isinstance<py::array_t<double, 0>>(values)) {
      set.element = Element::float64;
    } else {
      throw py::type_error("values must be uint8, float32 or float64");
    }
    const bool in_place = values.flags() & py::array::c_style &&
                          reinterpret_cast<uintptr_t>(values.data()) % values.itemsize() == 0;
    const py::array held = in_place ? values : py::array(values.attr("copy")());
    set.values = held.data();
    set.n_values = held.size();
    values_ = held;
  }

  py::object values_, offsets_, columns_;
};

using Parts = std::vector<const HeldRows*>;

KeptRows view_kept(const Parts& parts) {
  return {parts.empty() ? RowSet{} : parts[0]->set, parts.size() < 2 ? RowSet{} : parts[1]->set};
}

// Centres, offsets, rows and codes, whose shapes Python has checked.
using CellArrays = std::tuple<Array<uint8_t>, Array<int64_t>, Array<int64_t>, Array<uint8_t>>;

Cells view_cells(const CellArrays& arrays) {
  const auto& [centres, offsets, rows, codes] = arrays;
  return {view(centres), offsets.data(), rows.data(), view(codes)};
}

py::tuple try_cells(const Array<uint8_t>& queries, const CellArrays& cells,
                    const Array<uint8_t>& codes, int64_t k, int n_threads) {
  Array<int32_t> distances({int64_t{queries.shape(0)}, k});
  Array<int64_t> rows({int64_t{queries.shape(0)}, k});
  const int64_t n_compared = run(n_threads, [&, to_distances = mutable_view(distances),
                                             to_rows = mutable_view(rows)](Context& context) {
    return nearest_in_cells(context, view(queries), view_cells(cells), view(codes), nullptr,
                            to_distances, to_rows);
  });
  return py::make_tuple(distances, n_compared);
}

py::tuple search(CodeArray query_codes, const Array<float>& projections, const HeldRows& queries,
                 const HeldRows* query_sizes, CodeArray codes, const Rows& rows, const Mask& mask,
                 const Parts& vectors, const Parts& sizes, const Sizes* weights,
                 const std::optional<CellArrays>& cell_arrays, Metric metric, int64_t k,
                 int64_t n_candidates, int n_threads) {
  std::vector<int64_t> kept;
  const Cells cells = cell_arrays ? view_cells(*cell_arrays) : Cells{};
  const Rerank job{view_codes(query_codes),
                   view(projections),
                   queries.set,
                   query_sizes ? query_sizes->set : RowSet{},
                   make_base(codes, rows, mask, kept),
                   view_kept(vectors),
                   view_kept(sizes),
                   weights,
                   cell_arrays ? &cells : nullptr,
                   metric,
                   n_candidates};
  Array<float> distances({job.queries.n_rows, k});
  Array<int64_t> found({job.queries.n_rows, k});
  run(n_threads, [&, to_distances = mutable_view(distances), to_rows = mutable_view(found)](
                     Context& context) { rerank(context, job, to_distances, to_rows); });
  return py::make_tuple(distances, found);
}

}  // namespace

void bind_index(py::module_ module) {
  module.def("reserve", reserve);
  module.def("last_bytes", last_bytes);
  module.def("counted_rows", counted_rows);
  module.def("hide_removed", hide_removed);
  module.def("clear_bits", clear_bits);
  module.def("select", select_chosen);
  py::class_<IdTable>(module, "IdTable")
      .def(py::init<>())
      .def("find", find_ids)
      .def_property_readonly("nbytes", &IdTable::n_bytes);

  py::class_<Tables>(module, "Tables")
      .def("radius", radius)
      .def_property_readonly("nbytes", &Tables::n_bytes);
  module.def("rebuild_gain", [](std::optional<const Tables*> present, int64_t n_rows, int n_bits,
                                int max_distance, int64_t n_queries) {
    return Tables::rebuild_gain(present.value_or(nullptr), n_rows, n_bits, max_distance, n_queries);
  });
  module.def("build_tables", build_tables);
  module.def("pairs", pairs);
  module.def("groups", groups);

  py::enum_<Metric>(module, "Metric")
      .value("euclidean", Metric::euclidean)
      .value("cosine", Metric::cosine)
      .value("dot", Metric::dot);
  py::class_<HeldRows>(module, "Rows")
      .def(py::init<const py::array&>())
      .def(py::init<Array<int64_t>, Array<int32_t>, const py::array&, int64_t>());
  module.def("move_centres",
             [](const Array<uint8_t>& codes, const Array<int64_t>& homes, Array<uint8_t> centres) {
               run(1, [&, moved = mutable_view(centres)](Context&) {
                 move_centres(view(codes), homes.data(), moved);
               });
             });
  py::class_<Sizes>(module, "Sizes").def(py::init([](const Parts& parts) {
    const KeptRows sizes = view_kept(parts);
    return run(1, [&](Context&) { return Sizes(sizes); });
  }));
  module.def("try_cells", try_cells);
  module.def("rerank", search);
}

}  // namespace bitfold::python
