#include <optional>

#include "python/claimants.h"
#include "python/search_arrays.h"
#include "search/build.h"
#include "search/links.h"

namespace bitfold::python {
namespace {

using namespace search;

using RowList = std::optional<Array<int64_t>>;
using Mask = std::optional<Array<uint64_t>>;

Queries chosen_rows(const Rows& rows, const Array<int64_t>& chosen, bool are_stored = false) {
  return {rows, chosen.data(), chosen.size(), are_stored};
}

// A Searcher, and the objects that it points into.
class HeldSearcher {
 public:
  HeldSearcher(const std::string& metric, const py::tuple& sets, const py::tuple& parts,
               const Mask& live, const RowList& listed, const Mask& mask)
      : held_(py::make_tuple(sets, parts, live, listed, mask)), rows_(view_rows(sets)) {
    std::vector<Part> views;
    for (const py::handle part : parts) views.push_back(view_part(part));
    const RowChoice allowed{listed ? listed->data() : nullptr, listed ? listed->size() : 0,
                            mask ? mask->data() : nullptr};
    run(1, [&](Context&) {
      searcher_.emplace(metric_named(metric), rows_, std::move(views),
                        live ? live->data() : nullptr, allowed);
    });
  }

  std::vector<int64_t> counts() const { return searcher_->counts(); }

  py::tuple nearest(py::handle asked, const Request& request, int64_t width, int n_threads) const {
    const Queries queries = view_queries(asked);
    return ranked(queries, width, n_threads, [&](Context& context, auto distances, auto rows) {
      searcher_->nearest(context, queries, request, distances, rows);
    });
  }

  py::tuple trial(py::handle asked, const Request& request, int n_threads) const {
    const Queries queries = view_queries(asked);
    Work work;
    const py::tuple hits =
        ranked(queries, request.k, n_threads, [&](Context& context, auto distances, auto rows) {
          work = searcher_->nearest(context, queries, request, distances, rows);
        });
    return py::make_tuple(hits[0], hits[1], work.n_scanned, work.n_walked);
  }

  py::tuple nearest_among(py::handle asked, const Array<int64_t>& candidates, int64_t width,
                          bool precise, int n_threads) const {
    const Queries queries = view_queries(asked);
    const Matrix<const int64_t> listed = view(candidates);
    return ranked(queries, width, n_threads, [&](Context& context, auto distances, auto rows) {
      searcher_->nearest_among(context, queries, listed, precise, distances, rows);
    });
  }

  py::tuple within(py::handle asked, const Request& request, int64_t max_hits,
                   int n_threads) const {
    const Queries queries = view_queries(asked);
    return ragged_arrays(run(n_threads, [&](Context& context) {
      return searcher_->within(context, queries, request, max_hits);
    }));
  }

  int64_t count_scanned(py::handle asked, const Request& request, int n_threads) const {
    const Queries queries = view_queries(asked);
    return run(n_threads, [&](Context& context) {
      return searcher_->count_scanned(context, queries, request);
    });
  }

  Array<int64_t> peel(const Request& request, bool chains) const {
    return claimants_by(rows_.size(), 1, [&](Context& context, int64_t* claimants) {
      searcher_->peel(context, request, chains, claimants);
    });
  }

 private:
  // A set of rows, or a 1-D array of stored rows.
  Queries view_queries(py::handle asked) const {
    if (!py::isinstance<py::tuple>(asked) && py::reinterpret_borrow<py::array>(asked).ndim() == 1) {
      if (!py::isinstance<Array<int64_t>>(asked)) throw py::type_error("rows must be int64");
      return chosen_rows(rows_, py::reinterpret_borrow<Array<int64_t>>(asked), true);
    }
    const RowSet set = view_set(asked);
    if (set.width != rows_.width() || !set.offsets == rows_.is_sparse()) {
      throw py::value_error("the queries are not of the rows' form");
    }
    return {{set, {}}, nullptr, set.n_rows, false};
  }

  template <typename Search>
  static py::tuple ranked(const Queries& queries, int64_t width, int n_threads, Search&& search) {
    Array<float> distances({queries.count, width});
    Array<int64_t> rows({queries.count, width});
    run(n_threads, [&, to_distances = mutable_view(distances), to_rows = mutable_view(rows)](
                       Context& context) { search(context, to_distances, to_rows); });
    return py::make_tuple(distances, rows);
  }

  py::object held_;
  Rows rows_;
  std::optional<Searcher> searcher_;
};

using EffortFields = std::tuple<int64_t, float, float, int64_t, float>;

Request make_request(int64_t k, double limit, const std::vector<EffortFields>& efforts) {
  Request request{k, limit, {}};
  for (const EffortFields& fields : efforts) {
    request.efforts.push_back(std::apply([](auto... values) { return Effort{values...}; }, fields));
  }
  return request;
}

Array<double> distances_from(const Array<double>& point, const py::tuple& sets,
                             const Array<int64_t>& chosen, int n_threads) {
  const Rows rows = view_rows(sets);
  const Rows one{{Element::float64, point.data(), 1, point.size(), nullptr, nullptr, point.size()},
                 {}};
  Array<double> distances(chosen.size());
  run(n_threads, [&, to = distances.mutable_data()](Context& context) {
    euclidean_distances(context, one, chosen_rows(rows, chosen), to);
  });
  return distances;
}

Array<float> rotated(py::handle given, const Array<float>& points) {
  const Frame frame = view_frame(given);
  Array<float> values({int64_t{points.shape(0)}, frame.n_dimensions()});
  rotate(frame, view(points), mutable_view(values));
  return values;
}

Array<uint32_t> homes_of(py::handle frame, py::handle centres, const py::tuple& sets,
                         const Array<int64_t>& chosen, int n_threads) {
  Array<uint32_t> homes(chosen.size());
  run(n_threads, [frame = view_frame(frame), centres = view_centres(centres),
                  rows = chosen_rows(view_rows(sets), chosen), to = homes.mutable_data()](
                     Context& context) { assign(context, frame, centres, rows, to); });
  return homes;
}

void write_records(py::handle given, const py::tuple& sets, int64_t first_row, int n_threads) {
  auto records = py::reinterpret_borrow<Array<uint8_t>>(given.attr("records"));
  run(n_threads,
      [cells = view_cells(given), rows = view_rows(sets), first_row, to = records.mutable_data()](
          Context& context) { encode(context, cells, rows, first_row, to); });
}

void write_links(py::handle cells, const py::tuple& sets, int64_t first_row, Array<uint32_t> links,
                 int n_threads) {
  run(n_threads,
      [cells = view_cells(cells), rows = view_rows(sets), first_row,
       to = links.mutable_data()](Context& context) { link(context, cells, rows, first_row, to); });
}

py::tuple margins(py::handle given, py::handle asked, const Array<float>& distances) {
  const Cells cells = view_cells(given);
  const Rows queries{view_set(asked), {}};
  Array<float> gaps({queries.size(), cells.centres.count}),
      radii({queries.size(), int64_t{distances.shape(1)}});
  run(1, [&, to_gaps = mutable_view(gaps), to_radii = mutable_view(radii)](Context&) {
    measure_margins(cells, queries, view(distances), to_gaps, to_radii);
  });
  return py::make_tuple(gaps, radii);
}

}  // namespace

void bind_search(py::module_ module) {
  module.attr("every_hit") = every_hit;
  module.attr("from_itself") = from_itself;
  module.attr("links_per_row") = links_per_row;
  module.attr("centres_per_block") = centres_per_block;
  module.attr("fields_per_byte") = fields_per_byte;
  module.attr("trailer_bytes") = sizeof(Trailer);
  module.attr("most_shared_ratio") = most_shared_ratio;
  py::class_<Request>(module, "Request").def(py::init(&make_request));
  py::class_<HeldSearcher>(module, "Searcher")
      .def(py::init<const std::string&, const py::tuple&, const py::tuple&, const Mask&,
                    const RowList&, const Mask&>())
      .def_property_readonly("counts", &HeldSearcher::counts)
      .def("nearest", &HeldSearcher::nearest)
      .def("trial", &HeldSearcher::trial)
      .def("nearest_among", &HeldSearcher::nearest_among)
      .def("within", &HeldSearcher::within)
      .def("count_scanned", &HeldSearcher::count_scanned)
      .def("peel", &HeldSearcher::peel);
  module.def("distances_from", distances_from);
  module.def("rotate", rotated);
  module.def("assign", homes_of);
  module.def("encode", write_records);
  module.def("link", write_links);
  module.def("measure_margins", margins);
}

}  // namespace bitfold::python
