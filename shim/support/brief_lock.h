// For the few locks that every launch or tensor takes. A mutex's unlock waits until all that was written under it has
// reached the cache, and this one's does not.
#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <ctime>

namespace cudaguard {

// Lets a thread of lower priority run. libc's sleep could cancel the thread.
inline void nap() {
  constexpr timespec kNap{0, 20'000};
  syscall(SYS_nanosleep, &kNap, nullptr);
}

class BriefLock {
 public:
  void lock() {
    if (is_taken_.exchange(true, std::memory_order_acquire)) wait();
  }
  void unlock() { is_taken_.store(false, std::memory_order_release); }

 private:
  [[gnu::cold, gnu::noinline]] void wait() {
    constexpr unsigned kMostYields = 64;
    for (unsigned tries = 0; is_taken_.exchange(true, std::memory_order_acquire); tries++) {
      if (tries < kMostYields) {
        sched_yield();
      } else {
        nap();
      }
    }
  }

  std::atomic<bool> is_taken_{false};
};

}  // namespace cudaguard
