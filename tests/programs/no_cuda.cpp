// A program that never uses CUDA. It prints all that the guard could have changed.
#include <dlfcn.h>

#include <cstdio>
#include <filesystem>

namespace {

void count(const char* folder) {
  std::printf("%s: %td\n", folder, std::distance(std::filesystem::directory_iterator(folder), {}));
}

void look_up(void* handle, const char* symbol) {
  const bool found = dlsym(handle, symbol) != nullptr;
  std::printf("%s: found %d, error %d\n", symbol, static_cast<int>(found), static_cast<int>(dlerror() != nullptr));
}

}  // namespace

int main() {
  for (void* handle : {RTLD_DEFAULT, RTLD_NEXT, dlopen(nullptr, RTLD_NOW)}) {
    for (const char* symbol : {"cudaMalloc", "cuInit", "__cudaLaunchKernel", "cuserid", "puts"})
      look_up(handle, symbol);
  }
  // The first is on this program's RUNPATH only; the second is an optional dependency that it can do without.
  for (const char* library : {"libnvidia-ml.so.1", "libcuda.so.1"}) {
    std::printf("%s: %d\n", library, static_cast<int>(dlopen(library, RTLD_NOW) != nullptr));
  }
  count("/proc/self/task");
  count("/proc/self/fd");
  return 7;
}
