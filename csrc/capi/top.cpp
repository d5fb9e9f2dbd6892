#include "capi/top.h"

#include "hamming/kernels.h"

namespace bitfold::capi {
namespace {

struct Entry {
  int32_t distance;
  int64_t id;

  // No short circuit, so that there is no branch to mispredict.
  bool operator<(Entry other) const { return distance < other.distance + (id < other.id); }
};

// A binary heap over two arrays, with the worst entry first.
struct Heap {
  int32_t* distances;
  int64_t* ids;

  Entry at(int64_t i) const { return {distances[i], ids[i]}; }

  void put(int64_t i, Entry entry) const {
    distances[i] = entry.distance;
    ids[i] = entry.id;
  }

  void push(int64_t size, Entry entry) const {
    int64_t hole = size;
    for (; hole && at((hole - 1) / 2) < entry; hole = (hole - 1) / 2) put(hole, at((hole - 1) / 2));
    put(hole, entry);
  }

  void replace_worst(int64_t size, Entry entry) const {
    int64_t hole = 0;
    for (int64_t child = 1; child < size; child = 2 * hole + 1) {
      if (child + 1 < size) child += at(child) < at(child + 1);
      if (!(entry < at(child))) break;
      put(hole, at(child));
      hole = child;
    }
    put(hole, entry);
  }
};

class TopSink final : public hamming::Sink {
 public:
  TopSink(const int64_t* ids, bitfold_top& top) : ids_(ids), top_(top) { update_bound(); }

  void take(int64_t first, uint64_t hits, const int32_t* distances) override {
    const Heap heap = {top_.distances, top_.ids};
    const int64_t k = top_.k;
    int64_t size = top_.size;
    for_each_bit(hits, [&](int i) {
      const Entry entry = {distances[i], ids_ ? ids_[first + i] : first + i};
      if (size < k) {
        heap.push(size++, entry);
      } else if (entry < heap.at(0)) {
        heap.replace_worst(k, entry);
      }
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
  if (!query || !is_valid(list) || !top || !top->distances || !top->ids || top->k < 1 ||
      top->size < 0 || top->size > top->k) {
    return BITFOLD_INVALID_ARGUMENT;
  }
  TopSink sink(ids, *top);
  hamming::row_kernels().scan(query, {view(*list), 0, nullptr}, sink);
  return BITFOLD_OK;
}

void sort_top(bitfold_top* top) {
  if (!top) return;
  const Heap heap = {top->distances, top->ids};
  for (int64_t last = top->size - 1; last > 0; --last) {
    const Entry worst = heap.at(0);
    heap.replace_worst(last, heap.at(last));
    heap.put(last, worst);
  }
}

}  // namespace bitfold::capi
