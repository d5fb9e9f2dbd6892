#include "capi/top.h"

#include <cmath>
#include <type_traits>

#include "hamming/kernels.h"

namespace bitfold::capi {
namespace {

template <typename Distance>
struct Entry {
  Distance distance;
  int64_t id;

  // No short circuit, so that there is no branch to mispredict.
  bool operator<(Entry other) const {
    if constexpr (std::is_integral_v<Distance>) return distance < other.distance + (id < other.id);
    return (distance < other.distance) | ((distance == other.distance) & (id < other.id));
  }
};

// A binary heap over two arrays, with the worst entry first.
template <typename Distance>
struct Heap {
  Distance* distances;
  int64_t* ids;

  Entry<Distance> at(int64_t i) const { return {distances[i], ids[i]}; }

  void put(int64_t i, Entry<Distance> entry) const {
    distances[i] = entry.distance;
    ids[i] = entry.id;
  }

  void push(int64_t size, Entry<Distance> entry) const {
    int64_t hole = size;
    for (; hole && at((hole - 1) / 2) < entry; hole = (hole - 1) / 2) put(hole, at((hole - 1) / 2));
    put(hole, entry);
  }

  void replace_worst(int64_t size, Entry<Distance> entry) const {
    int64_t hole = 0;
    for (int64_t child = 1; child < size; child = 2 * hole + 1) {
      if (child + 1 < size) child += at(child) < at(child + 1);
      if (!(entry < at(child))) break;
      put(hole, at(child));
      hole = child;
    }
    put(hole, entry);
  }

  void offer(int64_t& size, int64_t k, Entry<Distance> entry) const {
    if (size < k) {
      push(size++, entry);
    } else if (entry < at(0)) {
      replace_worst(k, entry);
    }
  }

  void sort(int64_t size) const {
    for (int64_t last = size - 1; last > 0; --last) {
      const Entry<Distance> worst = at(0);
      replace_worst(last, at(last));
      put(last, worst);
    }
  }
};

template <typename Top>
bool is_sound(const Top* top) {
  return top && top->distances && top->ids && top->k >= 1 && top->size >= 0 && top->size <= top->k;
}

class TopSink final : public hamming::Sink {
 public:
  TopSink(const int64_t* ids, bitfold_top& top) : ids_(ids), top_(top) { update_bound(); }

  void take(int64_t first, uint64_t hits, const int32_t* distances) override {
    const Heap<int32_t> heap = {top_.distances, top_.ids};
    const int64_t k = top_.k;
    int64_t size = top_.size;
    for_each_bit(hits, [&](int i) {
      heap.offer(size, k, {distances[i], ids_ ? ids_[first + i] : first + i});
    });
    top_.size = size;
    update_bound();
  }

 private:
  // A code as far as the worst may still enter, with a lower id.
  void update_bound() { bound = top_.size < top_.k ? hamming::no_bound : top_.distances[0] + 1; }

  const int64_t* ids_;
  bitfold_top& top_;
};

}  // namespace

bitfold_status scan(const uint8_t* query, const bitfold_codes* list, const int64_t* ids,
                    bitfold_top* top) {
  if (!query || !is_valid(list) || !is_sound(top)) return BITFOLD_INVALID_ARGUMENT;
  TopSink sink(ids, *top);
  hamming::row_kernels().scan(query, {view(*list), 0, nullptr}, sink);
  return BITFOLD_OK;
}

void sort_top(bitfold_top* top) {
  if (top) Heap<int32_t>{top->distances, top->ids}.sort(top->size);
}

bitfold_status weighted_scan(const bitfold_weights* weights, const bitfold_codes* list,
                             const int64_t* ids, bitfold_weighted_top* top) {
  if (!weights || !is_valid(list) || list->n_bytes != weights->n_bytes() || !is_sound(top)) {
    return BITFOLD_INVALID_ARGUMENT;
  }
  const Heap<float> heap{top->distances, top->ids};
  const auto worst = [&] { return top->size < top->k ? INFINITY : top->distances[0]; };
  weights->scan(view(*list), worst, [&](int64_t row, float distance) {
    heap.offer(top->size, top->k, {distance, ids ? ids[row] : row});
  });
  return BITFOLD_OK;
}

void sort_weighted_top(bitfold_weighted_top* top) {
  if (top) Heap<float>{top->distances, top->ids}.sort(top->size);
}

}  // namespace bitfold::capi
