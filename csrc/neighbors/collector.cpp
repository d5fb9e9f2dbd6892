#include "neighbors/collector.h"

#include <algorithm>
#include <limits>
#include <mutex>

#include "neighbors/distance.h"
#include "neighbors/ordering.h"
#include "neighbors/rows.h"

namespace bitfold::neighbors {
namespace {

// Up to here, inserting in order is faster than trimming in bulk.
constexpr int64_t max_ordered_k = 40;

template <typename T>
Neighbor<T> nobody() {
  return {INT32_MAX, std::numeric_limits<T>::infinity()};
}

}  // namespace

template <typename T>
Nearest<T>::Nearest(int64_t n_queries, int64_t k, bool self, bool repeats)
    : k_(k),
      capacity_(k <= max_ordered_k ? k : k + k / 2),
      self_(self),
      repeats_(repeats),
      states_(n_queries),
      slots_(new Neighbor<T>[n_queries * capacity_]) {
  for (State& state : states_) state.worst = nobody<T>();
  if (capacity_ == k_) std::fill_n(slots_.get(), n_queries * k_, nobody<T>());
}

template <typename T>
T Nearest<T>::initial_reach() const {
  return nobody<T>().distance();
}

template <typename T>
void Nearest<T>::prefetch(int64_t query) const {
  __builtin_prefetch(&states_[query]);
  if (capacity_ > k_) return;
  __builtin_prefetch(&slots_[query * k_]);
  __builtin_prefetch(&slots_[query * k_ + k_ - 1]);
}

// No branch depends on where the offer lands, as a wrong guess costs more than the whole list.
template <typename T>
inline void Nearest<T>::insert(Neighbor<T> offered, Neighbor<T>* slots) const {
  const int64_t k = k_;
  int64_t place = 0;
  for (int64_t i = 0; i < k; ++i) place += slots[i] < offered;
  if (place == k || slots[place] == offered) return;
  for (int64_t i = k - 1; i > 0; --i) slots[i] = slots[i - (i > place)];
  slots[place] = offered;
}

template <typename T>
void Nearest<T>::take(Offer<T>* offers, int64_t count) {
  for (Offer<T>* offer = offers; offer < offers + count; ++offer) {
    const bool own = self_ && offer->row == offer->query;
    const Neighbor<T> offered = own ? nobody<T>() : Neighbor<T>{offer->row, offer->distance};
    State& state = states_[offer->query];
    Neighbor<T>* slots = &slots_[offer->query * capacity_];
    const std::lock_guard guard(state.lock);
    if (capacity_ == k_) {
      insert(offered, slots);
      offer->distance = slots[k_ - 1].distance();
    } else {
      slots[state.count] = offered;
      state.count += offered < state.worst;
      if (state.count == capacity_) trim(state, slots, repeats_);
      offer->distance = state.worst.distance();
    }
  }
}

template <typename T>
void Nearest<T>::trim(State& state, Neighbor<T>* slots, bool sort) const {
  if (!repeats_ && state.count > k_) {
    select_nth(slots, slots + k_ - 1, slots + state.count);
    state.count = k_;
  }
  if (sort) {
    sort_values(slots, slots + state.count);
    state.count = std::min<int64_t>(k_, std::unique(slots, slots + state.count) - slots);
  }
  if (state.count == k_) state.worst = slots[k_ - 1];
}

template <typename T>
const Neighbor<T>* Nearest<T>::settle(int64_t query) {
  State& state = states_[query];
  Neighbor<T>* slots = &slots_[query * capacity_];
  if (capacity_ > k_) {
    trim(state, slots, true);
    std::fill(slots + state.count, slots + k_, nobody<T>());
  }
  return slots;
}

template <typename T>
bool Nearest<T>::keep_if_below(int64_t query, double bound) {
  if (settle(query)[k_ - 1].distance() < bound) return true;
  std::fill_n(&slots_[query * capacity_], k_, nobody<T>());
  states_[query].worst = nobody<T>();
  states_[query].count = 0;
  return false;
}

template <typename T>
void Nearest<T>::write(Context& context, Matrix<T> distances, Matrix<int64_t> rows) {
  const int workers = context.workers_for((capacity_ > k_ ? 30.0 : 2.0) * rows.rows * k_);
  parallel_ranges(context, rows.rows, divide_up(1 << 14, k_), workers,
                  [&](int64_t begin, int64_t end, int) {
                    for (int64_t query = begin; query < end; ++query) {
                      const Neighbor<T>* best = settle(query);
                      if (std::isinf(best[k_ - 1].distance())) throw NotFinite();
                      for (int64_t i = 0; i < k_; ++i) {
                        distances.row(query)[i] = best[i].distance();
                        rows.row(query)[i] = best[i].row();
                      }
                    }
                  });
}

template <typename T>
void Within<T>::take(Offer<T>* offers, int64_t count) {
  int64_t taken = 0;
  for (Offer<T>* offer = offers; offer < offers + count; ++offer) {
    if (offer->distance <= radius_ && !(self_ && offer->row == offer->query)) {
      List& list = lists_[offer->query];
      const std::lock_guard guard(list.lock);
      list.hits.push_back({offer->row, offer->distance});
      ++taken;
    }
    offer->distance = radius_;
  }
  budget_.spend(taken);
}

template <typename T>
bool Within<T>::keep_if_below(int64_t query, double bound) {
  if (radius_ < bound) return true;
  budget_.refund(length(lists_[query].hits));
  lists_[query].hits.clear();
  return false;
}

template <typename T>
Ragged<T> Within<T>::finish(Context& context) {
  Ragged<T> result{{0}, {}, {}};
  for (const List& list : lists_)
    result.offsets.push_back(result.offsets.back() + length(list.hits));
  const int64_t total = result.offsets.back();
  result.distances.resize(total);
  result.rows.resize(total);
  const int64_t grain = divide_up(length(lists_) << 14, total + 1) + 1;
  parallel_ranges(context, length(lists_), grain, context.workers_for(30.0 * total),
                  [&](int64_t begin, int64_t end, int) {
                    for (int64_t query = begin; query < end; ++query) {
                      std::vector<Neighbor<T>> hits = std::move(lists_[query].hits);
                      sort_values(hits.data(), hits.data() + hits.size());
                      int64_t at = result.offsets[query];
                      for (const Neighbor<T>& hit : hits) {
                        result.distances[at] = hit.distance();
                        result.rows[at++] = hit.row();
                      }
                    }
                  });
  return result;
}

template class Nearest<float>;
template class Nearest<double>;
template class Within<float>;
template class Within<double>;

}  // namespace bitfold::neighbors
