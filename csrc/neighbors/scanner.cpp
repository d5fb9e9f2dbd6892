#include "neighbors/scanner.h"

#include <utility>

namespace bitfold::neighbors {
namespace {

constexpr int64_t work_between_checkpoints = 1 << 22;  // in values read

// Enough hits to keep the processor busy, but few enough that limits are fresh.
constexpr int64_t batch_size = Distance<float>::batch;

// The hardware takes over after the first few lines.
template <typename T>
void prefetch(const T* values, int64_t n) {
  const char* bytes = reinterpret_cast<const char*>(values);
  const int64_t size = std::min<int64_t>(n * sizeof(T), 512);
  for (int64_t at = 0; at < size; at += 64) __builtin_prefetch(bytes + at);
}

}  // namespace

template <typename T>
void Scanner<T>::hold(const Side<T>& side, int64_t begin, int64_t end) {
  if (side.sketches == held_.sketches && begin == begin_ && end == end_) return;
  held_ = side;
  begin_ = begin;
  end_ = end;
  panel_.load(*side.sketches, begin, end);
  for (std::vector<Hit>& hits : hits_) hits.resize(group_size * panel_.limits.size());
  if (side.limits) refresh_limits();
}

template <typename T>
void Scanner<T>::refresh_limits() {
  for (int64_t i = begin_; i < end_; ++i) panel_.limits[i - begin_] = (*held_.limits)[i];
}

template <typename T>
int32_t Scanner<T>::widest_limit() const {
  int32_t widest = wants_nothing;
  for (const int32_t limit : panel_.limits) widest = std::max(widest, limit);
  return widest;
}

template <typename T>
void Scanner<T>::measure(const Side<T>& side, const Hit* hits, int64_t count) {
  const Hit* batch[batch_size];
  for (int64_t i = 0; i < count;) {
    // Limits have shrunk since the hits were found.
    int64_t size = 0;
    for (; i < count && size < batch_size; ++i) {
      const Hit& hit = hits[i];
      batch[size] = &hit;
      const int32_t own = side.limits ? (*side.limits)[hit.row] : wants_nothing;
      size += hit.gap <= std::max(own, panel_.limits[hit.column]);
    }
    measure_batch(side, batch, size);
    note_work(size * (side.data.cols + 64));
  }
}

// Each step is a loop of its own, with no branch on the data, so that its turns overlap.
template <typename T>
void Scanner<T>::measure_batch(const Side<T>& side, const Hit* const* hits, int64_t count) {
  const int32_t* held_rows = &held_.sketches->rows[begin_];
  const int32_t* other_rows = side.sketches->rows.data();
  const T *held[batch_size], *other[batch_size];
  if (count <= 0) return;
  for (int64_t i = 0; i < count; ++i) {
    held[i] = held_.data.row(held_rows[hits[i]->column]);
    other[i] = side.data.row(other_rows[hits[i]->row]);
  }
  double squares[batch_size];
  sketcher_.distance.squares(held, other, count, squares);
  T distances[batch_size];
  for (int64_t i = 0; i < count; ++i)
    distances[i] = sketcher_.distance.from_square(squares[i], held[i], other[i]);
  int32_t needed[batch_size];
  for (int64_t i = 0; i < count; ++i) needed[i] = sketcher_.limit(distances[i]);

  Offer<T> offers[2 * batch_size];
  int32_t places[2 * batch_size];
  int64_t n_held = 0;
  for (int64_t i = 0; held_.limits && i < count; ++i) {
    offers[n_held] = {held_rows[hits[i]->column], other_rows[hits[i]->row], distances[i]};
    places[n_held] = hits[i]->column;
    n_held += needed[i] <= panel_.limits[hits[i]->column];
  }
  int64_t n_offers = n_held;
  for (int64_t i = 0; side.limits && i < count; ++i) {
    offers[n_offers] = {other_rows[hits[i]->row], held_rows[hits[i]->column], distances[i]};
    places[n_offers] = hits[i]->row;
    n_offers += needed[i] <= (*side.limits)[hits[i]->row];
  }
  if (n_offers == 0) return;
  collector_.take(offers, n_offers);
  for (int64_t i = 0; i < n_offers; ++i) {
    const int32_t limit = sketcher_.limit(offers[i].distance);
    if (i < n_held) {
      held_.limits->set(begin_ + places[i], panel_.limits[places[i]] = limit);
    } else {
      side.limits->set(places[i], limit);
    }
  }
}

template <typename T>
void Scanner<T>::note_work(int64_t work) {
  unchecked_work_ += work;
  if (unchecked_work_ < work_between_checkpoints) return;
  unchecked_work_ = 0;
  context_.checkpoint();
}

template <typename T>
template <typename Position>
void Scanner<T>::run(const Side<T>& side, int64_t count, Position&& position) {
  const Sketches& sketches = *side.sketches;
  const auto close_pairs = kernels().close_pairs;
  const Strips strips = panel_.strips();
  int64_t waiting = 0;
  for (int64_t first = 0; first < count; first += group_size) {
    const int64_t size = std::min<int64_t>(group_size, count - first);
    Group group = sketches.group(size, [&](int i) { return position(first + i); });
    for (int i = 0; side.limits && i < size; ++i)
      group.limits[i] = (*side.limits)[position(first + i)];
    if constexpr (std::is_same_v<decltype(position(0)), int32_t>) {
      for (int64_t i = first + group_size; i < std::min(count, first + 2 * group_size); ++i) {
        prefetch(sketches.words(position(i)), sketches.width());
        __builtin_prefetch(&sketches.half_norms[position(i)]);
      }
    }

    // A few hits wait for one turn, while their rows are fetched.
    Hit* hits = hits_[0].data();
    const int64_t found = close_pairs(group, strips, hits);
    const bool few = found <= batch_size;
    int64_t kept = 0;
    for (int64_t i = 0; i < found; ++i) {
      Hit hit = hits[i];
      if (hit.row >= size) continue;
      hit.row = position(first + hit.row);
      if (few) {
        prefetch(side.data.row(sketches.rows[hit.row]), side.data.cols);
        if (side.limits) collector_.prefetch(sketches.rows[hit.row]);
      }
      hits[kept++] = hit;
    }
    measure(side, hits_[1].data(), waiting);
    if (!few) measure(side, hits, kept);
    hits_[0].swap(hits_[1]);
    waiting = few ? kept : 0;

    note_work(strips.columns * strips.width);
  }
  measure(side, hits_[1].data(), waiting);
}

template <typename T>
void Scanner<T>::scan(const Side<T>& side, int64_t begin, int64_t end) {
  run(side, end - begin, [&](int64_t i) { return begin + i; });
}

template <typename T>
void Scanner<T>::scan_listed(const Side<T>& side, const int32_t* positions, int64_t count) {
  run(side, count, [&](int64_t i) { return positions[i]; });
}

// Limits start loose, and offers in no order would each displace the last. So all gaps are found
// first, and the pairs that are likely to stay are measured before the others.
template <typename T>
void Scanner<T>::scan_held() {
  const Strips strips = panel_.strips();
  const int64_t n = end_ - begin_, stride = strips.columns;
  gaps_.resize(round_up(n, group_size) * stride);
  for (int64_t first = 0; first < n; first += group_size) {
    kernels().products(held_.sketches->group(begin_ + first, end_), strips, &gaps_[first * stride]);
    note_work(stride * strips.width);
  }
  std::vector<int32_t> likely(n);
  for (int64_t row = 0; row < n; ++row) {
    int32_t* gaps = &gaps_[row * stride];
    const int32_t half_norm = strips.half_norms[row];
    for (int64_t i = 0; i < stride; ++i) gaps[i] = half_norm + strips.half_norms[i] - gaps[i];
    likely[row] = kernels().rank_bound(gaps, stride, std::min(n, collector_.k() + 1));
  }

  Hit* hits = hits_[0].data();
  for (const bool first_pass : {true, false}) {
    int64_t count = 0;
    for (int32_t row = 1; row < n; ++row) {
      const int32_t* gaps = &gaps_[row * stride];
      const int32_t position = begin_ + row, own = (*held_.limits)[position];
      for (int32_t column = 0; column < row; ++column) {
        const int32_t gap = gaps[column];
        const bool is_likely = gap <= std::max(likely[row], likely[column]);
        hits[count] = {position, column, gap};
        count +=
            first_pass ? is_likely : !is_likely & (gap <= std::max(own, panel_.limits[column]));
      }
      if (count < (group_size - 1) * stride && row + 1 < n) continue;
      measure(held_, hits, std::exchange(count, 0));
      refresh_limits();
    }
  }
}

template <typename T>
void search_stream(Context& context, const DenseJoin<T>& join, Collector<T>& collector) {
  const Sketcher<T> sketcher(join);
  const Sketches queries = sketcher.sketch(context, join.queries, join.query_rows);
  Limits limits(queries.size(), sketcher.limit(collector.initial_reach()));

  const int64_t n = length(join.base_rows), size = block_size(sketcher.width());
  const int64_t n_blocks = divide_up(n, size);
  const int workers =
      context.workers_for(n * (0.3 + 0.01 * queries.size()) * (16 + join.base.cols));
  std::vector<std::unique_ptr<Scanner<T>>> scanners(workers);
  // Blocks are taken far apart, or a base ordered from far to near would have every pair measured.
  int64_t step = 0.618 * n_blocks + 1;
  while (std::gcd(step, n_blocks) != 1) ++step;
  parallel_for(context, n_blocks, workers, [&](int64_t task, int worker) {
    const auto begin = join.base_rows.begin() + task * step % n_blocks * size;
    Sketches block({begin, begin + std::min<int64_t>(size, join.base_rows.end() - begin)},
                   sketcher.width());
    sketcher.fill(join.base, block, 0, block.size());
    auto& scanner = scanners[worker];
    if (!scanner) scanner = std::make_unique<Scanner<T>>(context, sketcher, collector);
    scanner->hold({join.queries, &queries, &limits}, 0, queries.size());
    scanner->scan({join.base, &block, nullptr}, 0, block.size());
  });
}

template class Scanner<float>;
template class Scanner<double>;
template void search_stream(Context&, const DenseJoin<float>&, Collector<float>&);
template void search_stream(Context&, const DenseJoin<double>&, Collector<double>&);

}  // namespace bitfold::neighbors
