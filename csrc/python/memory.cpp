// Addresses for arrays to grow into.
#include <sys/mman.h>

#include "core/huge_pages.h"
#include "python/bridge.h"

namespace bitfold::python {
namespace {

// Zeroed bytes that take memory only once they are written to: `wanted` of them if the system
// grants so many addresses, and otherwise `least`.
Array<uint8_t> reserve(size_t least, size_t wanted) {
  struct Mapping {
    void* start;
    size_t size;
  };
  for (const size_t size : {wanted, least}) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (start == MAP_FAILED) continue;
    prefer_huge_pages(start, size);
    const py::capsule owner(new Mapping{start, size}, [](void* pointer) {
      const std::unique_ptr<Mapping> mapping(static_cast<Mapping*>(pointer));
      munmap(mapping->start, mapping->size);
    });
    return Array<uint8_t>(size, static_cast<uint8_t*>(start), owner);
  }
  throw std::bad_alloc();
}

}  // namespace

void bind_memory(py::module_ module) { module.def("reserve", reserve); }

}  // namespace bitfold::python
