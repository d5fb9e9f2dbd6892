// Memory for large arrays that are read at random, where small pages would miss the TLB each time.
#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <new>
#include <vector>

namespace bitfold {

inline void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
  madvise(start, size, MADV_HUGEPAGE);
#endif
}

template <typename T>
struct HugePageAllocator {
  using value_type = T;

  T* allocate(size_t n) {
    constexpr size_t page = 2 << 20;
    const size_t size = n * sizeof(T);
    void* start;
    if (posix_memalign(&start, size < page ? 64 : page, size)) throw std::bad_alloc();
    if (size >= page) prefer_huge_pages(start, size);
    return static_cast<T*>(start);
  }

  void deallocate(T* start, size_t) { std::free(start); }
  bool operator==(HugePageAllocator) const { return true; }
  bool operator!=(HugePageAllocator) const { return false; }
};

template <typename T>
using HugeVector = std::vector<T, HugePageAllocator<T>>;

}  // namespace bitfold
