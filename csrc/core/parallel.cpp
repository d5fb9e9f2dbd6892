#include "core/parallel.h"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <system_error>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

#include "core/cpu_quota.h"

namespace bitfold {
namespace {

constexpr auto poll_interval = std::chrono::milliseconds(50);

// Starting and joining a thread takes some 40 microseconds.
constexpr double nanoseconds_per_worker = 100e3;

struct Stopped {};

int allowed_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1u, std::thread::hardware_concurrency());
}

int capped(int n, int cap) { return cap > 0 ? std::min(n, cap) : n; }

}  // namespace

int available_threads() {
  static const int quota = cpu_quota();
  const char* setting = std::getenv("OMP_NUM_THREADS");
  return capped(capped(allowed_cores(), quota), setting ? std::atoi(setting) : 0);
}

int Context::workers_for(double nanoseconds) const {
  const double useful = nanoseconds / nanoseconds_per_worker;
  return useful < 2 ? 1 : static_cast<int>(std::min<double>(useful, n_threads()));
}

void Context::checkpoint() {
  if (stopped_.load(std::memory_order_relaxed)) throw Stopped{};
  if (!poll_ || std::this_thread::get_id() != caller_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_poll_) return;
  // The first checkpoint only starts the clock, so that a short call never polls.
  const bool started = next_poll_.time_since_epoch().count() != 0;
  next_poll_ = now + poll_interval;
  if (started) poll_(done_);
}

void parallel_for(Context& context, int64_t n_tasks, int n_workers, const Context::Task& task) {
  std::atomic<int64_t> next{0};
  const auto work = [&](int worker) {
    for (int64_t i; (i = next.fetch_add(1, std::memory_order_relaxed)) < n_tasks;) {
      if (worker == 0) context.done_ = static_cast<double>(i) / n_tasks;
      context.checkpoint();
      task(i, worker);
    }
  };
  if (n_workers <= 1 || n_tasks <= 1) return work(0);

  std::mutex mutex;
  std::condition_variable changed;
  std::exception_ptr failure;
  size_t finished = 0;
  const auto guarded = [&](auto&& step) {
    try {
      step();
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
      context.stopped_ = true;
    }
  };

  std::vector<std::thread> threads;
  threads.reserve(std::min<int64_t>(n_workers, n_tasks));
  for (int worker = 1; worker < n_workers && worker < n_tasks; ++worker) {
    try {
      threads.emplace_back([&, worker] {
        guarded([&] { work(worker); });
        const std::lock_guard lock(mutex);
        ++finished;
        changed.notify_one();
      });
    } catch (const std::system_error&) {
      break;  // The system has no more threads; those that started share the tasks.
    }
  }
  guarded([&] { work(0); });

  const auto all_finished = [&] {
    std::unique_lock lock(mutex);
    return changed.wait_for(lock, poll_interval, [&] { return finished == threads.size(); });
  };
  while (!all_finished()) guarded([&] { context.checkpoint(); });
  for (std::thread& thread : threads) thread.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace bitfold
