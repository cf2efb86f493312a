// Another tool's preload, which wraps a function that the guard wraps too.
#include <dlfcn.h>

#include <cstdio>

extern "C" int cudaMalloc(void** pointer, size_t bytes) {  // NOLINT(readability-identifier-naming)
  std::printf("other tool saw %zu bytes\n", bytes);
  return reinterpret_cast<decltype(&cudaMalloc)>(dlsym(RTLD_NEXT, "cudaMalloc"))(pointer, bytes);
}
