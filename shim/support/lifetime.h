// Where state lives. Nothing here has a static destructor: programs call CUDA from their own destructors, in any order.
#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>
#include <mutex>

#include "support/lock_ranks.h"
#include "support/slots.h"

namespace cudaguard {

// A forked child abandons its parent's state, since a thread that is gone may hold its lock. All of that goes through
// these actions, which must take no lock and allocate nothing.
class ForkAction {
 public:
  constexpr explicit ForkAction(void (*action)()) : action_(action) {}

  void enlist();  // may be repeated
  static void run_all();

 private:
  void (*action_)();
  ForkAction* next_ = nullptr;
  std::atomic<bool> is_enlisted_{false};
};

// For a flag or a count that sums up such state, and that is read too often to live with it. One action zeroes them
// all, so it must start as zero. It cannot be inline.
#define RESET_BY_FORK [[gnu::section("cudaguard_reset_by_fork")]] constinit

// Not in a forked child, which has none of the parent's GPU work. Handlers run in the reverse order of these calls.
void at_exit_of_this_process(void (*handler)());

template <class T>
inline constinit std::atomic<T*> process_instance{nullptr};

// Made without a lock, so T's constructor may call the dynamic loader, whose lock a rival thread may hold.
template <class T>
[[gnu::cold, gnu::noinline]] T& make_process_local() {
  static constinit ForkAction abandon([] { process_instance<T> = nullptr; });
  abandon.enlist();
  auto fresh = std::make_unique<T>();
  T* seen = nullptr;
  return process_instance<T>.compare_exchange_strong(seen, fresh.get()) ? *fresh.release() : *seen;
}

template <class T>
T& process_local() {
  T* seen = process_instance<T>.load(std::memory_order_acquire);
  return seen != nullptr ? *seen : make_process_local<T>();
}

// A plain pointer, so a call from an exiting thread finds either live state or none.
template <class T>
inline constinit thread_local T* thread_instance = nullptr;

template <class T>
[[gnu::cold, gnu::noinline]] T& make_per_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* ending) {
      thread_instance<T> = nullptr;
      delete static_cast<T*>(ending);
    });
    return created;
  }();
  static constinit ForkAction abandon([] { thread_instance<T> = nullptr; });
  abandon.enlist();
  pthread_setspecific(key, thread_instance<T> = new T());
  return *thread_instance<T>;
}

template <class T>
T& per_thread() {
  return thread_instance<T> != nullptr ? *thread_instance<T> : make_per_thread<T>();
}

// The process's one T, or a record's, locked for as long as this object lives.
template <class T, class Mutex = std::mutex>
class Locked {
 public:
  Locked() : shared_(process_local<Shared>()) {}
  explicit Locked(const Slots& slots) : shared_(slots.of<Shared>()) {}
  T* operator->() const { return &shared_.value; }
  T& operator*() const { return shared_.value; }

 private:
  struct Shared {
    Ranked<Mutex, rank_of<T>()> mutex;
    T value{};
  };
  Shared& shared_;
  std::lock_guard<Ranked<Mutex, rank_of<T>()>> lock_{shared_.mutex};
};

}  // namespace cudaguard
