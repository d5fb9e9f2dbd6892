// Where searches put the pairs that they measure. What a collector ends with depends on the set of
// offers alone, not on their order, so threads and methods cannot change a result.
#pragma once

#include <atomic>
#include <cstring>
#include <memory>
#include <type_traits>
#include <vector>

#include "core/parallel.h"
#include "core/views.h"
#include "neighbors/knn.h"

namespace bitfold::neighbors {

// A distance and a row in one integer, which orders them: a distance is never negative, so its
// bits ascend with it.
template <typename T>
class Neighbor {
 public:
  Neighbor() = default;
  Neighbor(int32_t row, T distance) {
    Bits bits;
    std::memcpy(&bits, &distance, sizeof bits);
    key_ = Key{bits} << shift | static_cast<uint32_t>(row);
  }

  int32_t row() const { return static_cast<int32_t>(key_); }
  T distance() const {
    const Bits bits = key_ >> shift;
    T distance;
    std::memcpy(&distance, &bits, sizeof bits);
    return distance;
  }

  bool operator<(Neighbor other) const { return key_ < other.key_; }
  bool operator==(Neighbor other) const { return key_ == other.key_; }

 private:
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  using Key = std::conditional_t<sizeof(T) == 4, uint64_t, __uint128_t>;
  static constexpr int shift = 8 * sizeof(T);
  Key key_;
};

template <typename T>
struct Offer {
  int32_t query;
  int32_t row;
  T distance;
};

// A query's "reach" is the greatest distance that it would still accept.
template <typename T>
class Collector {
 public:
  virtual ~Collector() = default;

  // Replaces each offer's distance with its query's new reach. Any thread may call it.
  virtual void take(Offer<T>* offers, int64_t count) = 0;
  T offer(int32_t query, int32_t row, T distance) {
    Offer<T> one{query, row, distance};
    take(&one, 1);
    return one.distance;
  }
  // The reach of a query that has had no offer.
  virtual T initial_reach() const = 0;
  // How many neighbours a query keeps, or 0 for all within reach.
  virtual int64_t k() const = 0;
  // Whether the query's reach is below `bound`. If not, its offers are forgotten. Not beside
  // offers.
  virtual bool keep_if_below(int64_t query, double bound) = 0;
  virtual void prefetch(int64_t) const {}
};

// Held for a few nanoseconds, and one for each query, so waiting is rare.
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

template <typename T>
class Nearest final : public Collector<T> {
 public:
  // With `self`, query i refuses row i. With `repeats`, a pair may be offered more than once.
  Nearest(int64_t n_queries, int64_t k, bool self, bool repeats);

  void take(Offer<T>* offers, int64_t count) override;
  T initial_reach() const override;
  int64_t k() const override { return k_; }
  bool keep_if_below(int64_t query, double bound) override;
  void prefetch(int64_t query) const override;

  // The k best offers so far, in order; missing ones are infinitely far. Not beside offers.
  const Neighbor<T>* settle(int64_t query);
  void write(Context& context, Matrix<T> distances, Matrix<int64_t> rows);

 private:
  struct State {
    Neighbor<T> worst;  // with `count`, only for lists that are trimmed
    uint32_t count;
    SpinLock lock;
  };

  void insert(Neighbor<T> offered, Neighbor<T>* slots) const;
  void trim(State& state, Neighbor<T>* slots, bool sort) const;

  int64_t k_;
  int64_t capacity_;  // k_ for a list kept in order, more for one that is trimmed when full
  bool self_, repeats_;
  std::vector<State> states_;
  std::unique_ptr<Neighbor<T>[]> slots_;
};

template <typename T>
class Within final : public Collector<T> {
 public:
  Within(int64_t n_queries, T radius, bool self, int64_t max_hits)
      : radius_(radius), self_(self), budget_(max_hits, "radius"), lists_(n_queries) {}

  void take(Offer<T>* offers, int64_t count) override;
  T initial_reach() const override { return radius_; }
  int64_t k() const override { return 0; }
  bool keep_if_below(int64_t query, double bound) override;

  Ragged<T> finish(Context& context);

 private:
  struct List {
    std::vector<Neighbor<T>> hits;
    SpinLock lock;
  };

  T radius_;
  bool self_;
  HitBudget budget_;
  std::vector<List> lists_;
};

}  // namespace bitfold::neighbors
