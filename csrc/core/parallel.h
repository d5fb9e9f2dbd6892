// The one parallel loop, with cancellation and progress. It starts its own threads on each call,
// so nothing is left to hang after a fork.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>

namespace bitfold {

// The cores that this process may use, capped by its CPU quota and by OMP_NUM_THREADS.
int available_threads();

// What one call of a kernel may use, and how it is stopped.
class Context {
 public:
  // Runs on the calling thread a few times a second, with the share of the current loop that is
  // done. It stops the work by throwing.
  using Poll = void (*)(double done);
  using Task = std::function<void(int64_t task, int worker)>;

  // 0 threads means all that are available.
  explicit Context(int n_threads, Poll poll = nullptr) : n_threads_(n_threads), poll_(poll) {}

  int n_threads() const { return n_threads_ > 0 ? n_threads_ : available_threads(); }

  // How many threads pay for work that would take one thread this long.
  int workers_for(double nanoseconds) const;

  // Throws if the work was stopped. Any thread may call it, and a task that can outlast a tenth of
  // a second must. It costs about 30 ns.
  void checkpoint();

 private:
  friend void parallel_for(Context&, int64_t, int, const Task&);

  int n_threads_;
  Poll poll_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point next_poll_{};
  double done_ = 0;
  std::atomic<bool> stopped_{false};
};

// Runs task(i, worker) for each i below n_tasks, handed out in order to workers numbered from 0 to
// n_workers - 1. The first exception stops the loop, and is thrown again here. Loops do not nest.
void parallel_for(Context& context, int64_t n_tasks, int n_workers, const Context::Task& task);

// The same over [0, n), in ranges of at most `grain` items: body(begin, end, worker).
template <typename Body>
void parallel_ranges(Context& context, int64_t n, int64_t grain, int n_workers, Body&& body) {
  parallel_for(context, (n + grain - 1) / grain, n_workers, [&](int64_t task, int worker) {
    const int64_t begin = task * grain;
    body(begin, n - begin < grain ? n : begin + grain, worker);
  });
}

}  // namespace bitfold
