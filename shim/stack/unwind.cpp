#include "stack/unwind.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "stack/julia_frames.h"
#include "support/lifetime.h"
#include "support/loaded_objects.h"
#include "support/processor.h"

// Not null in a host that was built with ThreadSanitizer.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_init();

namespace cudaguard {
namespace {

// 0 for anything but a pipe.
ino_t pipe_behind(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode) ? status.st_ino : 0;
}

// libunwind tests addresses by writing them to a pipe. If the host has closed that pipe and reused its numbers, it
// would write into the host's files and close them.
class Libunwind {
 public:
  Libunwind() {
    if (!kUsesLibunwind) return;
    // After a fork, a thread that is gone may hold libunwind's locks.
    if (started_once) return;
    // It takes a lock so late in a thread's exit that ThreadSanitizer crashes.
    if (__tsan_init != nullptr) return;
    // Julia describes the code that it compiles to libgcc's unwinder, but not to ours.
    if (has_julia()) return;
    // RTLD_LOCAL, or its _Unwind_* would replace libgcc's in the host.
    void* library = dlopen(private_file("libunwind.so.8").c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library != nullptr) backtrace_ = reinterpret_cast<decltype(backtrace_)>(dlsym(library, "unw_backtrace"));
  }

  // Negative if it cannot be used.
  int backtrace(std::span<void*> addresses) {
    if (backtrace_ == nullptr) return -1;
    std::call_once(started_, [&] { start(); });
    const bool has_its_pipe = pipe_ != 0 && pipe_behind(ends_[0]) == pipe_ && pipe_behind(ends_[1]) == pipe_;
    return has_its_pipe ? backtrace_(addresses.data(), static_cast<int>(addresses.size())) : -1;
  }

 private:
  // Its first use opens the pipe, which gets the numbers that were free a moment before.
  void start() {
    started_once = true;
    if (pipe2(ends_.data(), O_CLOEXEC) != 0) return;
    for (const int end : ends_) close(end);
    if (ends_[0] <= STDERR_FILENO) return;  // the host has closed a standard stream, and may want its number
    void* address = nullptr;
    backtrace_(&address, 1);
    pipe_ = pipe_behind(ends_[0]);
  }

  static inline std::atomic<bool> started_once{false};
  int (*backtrace_)(void**, int) = nullptr;
  std::once_flag started_;
  std::array<int, 2> ends_{};
  ino_t pipe_ = 0;
};

}  // namespace

std::span<void*> unwind(std::span<void*> addresses) {
  int depth = process_local<Libunwind>().backtrace(addresses);
  if (depth < 0) depth = backtrace(addresses.data(), static_cast<int>(addresses.size()));
  return addresses.first(std::max(depth, 0));
}

}  // namespace cudaguard
