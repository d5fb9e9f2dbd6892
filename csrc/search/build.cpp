#include "search/build.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "search/placed_query.h"

namespace bitfold::search {
void euclidean_distances(Context& context, const Rows& point, const Queries& rows,
                         double* distances) {
  Query query;
  query.load(point, 0);
  const int n_workers = context.workers_for(0.2 * rows.count * point.width());
  parallel_ranges(context, rows.count, 1024, n_workers, [&](int64_t begin, int64_t end, int) {
    query.measure(Metric::euclidean, rows.rows, rows.chosen + begin, end - begin,
                  distances + begin);
  });
}

void rotate(const Frame& frame, Matrix<const float> points, Matrix<float> rotated) {
  std::vector<float> spare(rotated.cols);
  for (int64_t i = 0; i < points.rows; ++i) {
    float* values = rotated.row(i);
    std::fill(std::copy_n(points.row(i), points.cols, values), values + rotated.cols, 0);
    code_kernels().rotate(values, spare.data(), rotated.cols, frame.signs, frame.n_rounds);
  }
}

void assign(Context& context, const Frame& frame, const Centres& centres, const Queries& rows,
            uint32_t* homes) {
  const int n_workers = context.workers_for(2e3 * rows.count);
  parallel_ranges(context, rows.count, 256, n_workers, [&](int64_t begin, int64_t end, int) {
    Query row;
    PlacedQuery placed;
    for (int64_t i = begin; i < end; ++i) {
      row.load(rows.rows, rows.row(i));
      placed.place_row(frame, centres, row);
      homes[i] = placed.cell();
    }
  });
}

void encode(Context& context, const Cells& cells, const Rows& rows, int64_t first_row,
            uint8_t* records) {
  const Frame& frame = cells.frame;
  const Centres& centres = cells.centres;
  const int64_t n = frame.n_dimensions();
  parallel_ranges(context, cells.size, 256, context.workers_for(1e3 * cells.size),
                  [&](int64_t begin, int64_t end, int) {
                    Query row;
                    std::vector<float> values(2 * n);
                    for (int64_t position = begin; position < end; ++position) {
                      const uint32_t cell =
                          std::upper_bound(cells.offsets, cells.offsets + centres.count, position) -
                          cells.offsets - 1;
                      row.load(rows, first_row + cells.rows[position]);
                      const float lift = frame.place_row(row, &values[0], &values[n]);
                      code_kernels().encode(values.data(), centres.values + cell * n,
                                            centres.is_local(cell) ? cell | local_bit : cell, lift,
                                            frame.record_bytes,
                                            records + position * frame.record_bytes);
                    }
                  });
}

void measure_margins(const Cells& cells, const Rows& queries, Matrix<const float> distances,
                     Matrix<float> gaps, Matrix<float> radii) {
  Query query;
  PlacedQuery placed;
  for (int64_t q = 0; q < queries.size(); ++q) {
    query.load(queries, q);
    if (!placed.place(cells.frame, cells.centres, query)) refuse_damage();
    const float least = placed.distance_from(placed.cell());
    for (int64_t cell = 0; cell < gaps.cols; ++cell)
      gaps.row(q)[cell] = placed.distance_from(cell) - least;
    for (int64_t i = 0; i < radii.cols; ++i) {
      radii.row(q)[i] = std::sqrt(std::max(1e-36f, cells.frame.key_of(query, distances.row(q)[i])));
    }
  }
}

}  // namespace bitfold::search
