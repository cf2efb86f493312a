#include "gpu/driver.h"

#include <dlfcn.h>

#include <atomic>

#include "support/address.h"
#include "support/loaded_objects.h"

namespace cudaguard {
namespace {

// Never closed, so that the pointers taken from it stay good.
void* driver_library() {
  static std::atomic<void*> library{nullptr};
  if (library == nullptr) library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return library;
}

}  // namespace

void* driver_symbol(const char* symbol) {
  void* library = driver_library();
  void* function = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (function == nullptr) dlerror();
  return function;
}

const Driver& driver() {
  static std::atomic<const Driver*> loaded{nullptr};
  if (const Driver* known = loaded.load(std::memory_order_acquire)) return *known;
  if (driver_library() == nullptr) {
    static const Driver absent;
    return absent;
  }
  return *(loaded = new Driver);
}

std::string driver_path() { return object_at(address_of(driver_symbol("cuInit"))).value_or(LoadedObject{}).path; }

int driver_version() {
  int version = 0;
  return driver().version(&version) ? version : 0;
}

CUcontext current_context() {
  CUcontext context = nullptr;
  return driver().current_context(&context) ? context : nullptr;
}

int current_device() {
  CUdevice device = -1;
  return current_context() != nullptr && driver().current_device(&device) ? device : -1;
}

}  // namespace cudaguard
