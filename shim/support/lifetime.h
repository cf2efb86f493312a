// Where state lives. Nothing here has a static destructor: programs call CUDA from their own destructors, in any order.
#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>
#include <mutex>

namespace cudaguard {

// Raised in a forked child. State from before is abandoned there, since a thread that is gone may hold its lock.
inline std::atomic<unsigned> fork_generation{0};

// For a flag or a count that sums up such state, and that is read too often to live with it. It must start as zero,
// and cannot be inline.
#define RESET_BY_FORK [[gnu::section("cudaguard_reset_by_fork")]] constinit

// Call it in the child.
void abandon_state_of_parent();

// Not in a forked child, which has none of the parent's GPU work. Handlers run in the reverse order of these calls.
void at_exit_of_this_process(void (*handler)());

template <class T>
struct OfThisFork {
  unsigned generation = fork_generation.load(std::memory_order_relaxed);
  T value{};

  [[nodiscard]] bool current() const { return generation == fork_generation.load(std::memory_order_relaxed); }
};

template <class T>
inline constinit std::atomic<OfThisFork<T>*> process_instance{nullptr};

// Made without a lock, so T's constructor may call the dynamic loader, whose lock a rival thread may hold.
template <class T>
[[gnu::cold, gnu::noinline]] T& make_process_local(OfThisFork<T>* seen) {
  auto fresh = std::make_unique<OfThisFork<T>>();
  return process_instance<T>.compare_exchange_strong(seen, fresh.get()) ? fresh.release()->value : seen->value;
}

template <class T>
T& process_local() {
  OfThisFork<T>* seen = process_instance<T>.load(std::memory_order_acquire);
  return seen != nullptr && seen->current() ? seen->value : make_process_local(seen);
}

// A plain pointer, so a call from an exiting thread finds either live state or none.
template <class T>
inline constinit thread_local OfThisFork<T>* thread_instance = nullptr;

template <class T>
[[gnu::cold, gnu::noinline]] T& make_per_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* ending) {
      thread_instance<T> = nullptr;
      delete static_cast<OfThisFork<T>*>(ending);
    });
    return created;
  }();
  thread_instance<T> = new OfThisFork<T>;
  pthread_setspecific(key, thread_instance<T>);
  return thread_instance<T>->value;
}

template <class T>
T& per_thread() {
  OfThisFork<T>* instance = thread_instance<T>;
  return instance != nullptr && instance->current() ? instance->value : make_per_thread<T>();
}

// The process's one T, locked for as long as this object lives.
template <class T, class Mutex = std::mutex>
class Locked {
 public:
  Locked() : shared_(process_local<Shared>()), lock_(shared_.mutex) {}
  T* operator->() const { return &shared_.value; }
  T& operator*() const { return shared_.value; }

 private:
  struct Shared {
    Mutex mutex;
    T value{};
  };
  Shared& shared_;
  std::lock_guard<Mutex> lock_;
};

}  // namespace cudaguard
