// Where state lives. Nothing here has a static destructor: programs call CUDA from their own destructors, in any order.
#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>
#include <mutex>

namespace cudaguard {

// Raised in a forked child. State from before is abandoned there, since a thread that is gone may hold its lock.
inline std::atomic<unsigned> fork_generation{0};

template <class T>
struct OfThisFork {
  unsigned generation = fork_generation.load(std::memory_order_relaxed);
  T value{};

  [[nodiscard]] bool current() const { return generation == fork_generation.load(std::memory_order_relaxed); }
};

// Made without a lock, so T's constructor may call the dynamic loader, whose lock a rival thread may hold.
template <class T>
T& process_local() {
  static std::atomic<OfThisFork<T>*> instance{nullptr};
  OfThisFork<T>* seen = instance.load(std::memory_order_acquire);
  if (seen != nullptr && seen->current()) return seen->value;
  auto fresh = std::make_unique<OfThisFork<T>>();
  return instance.compare_exchange_strong(seen, fresh.get()) ? fresh.release()->value : seen->value;
}

// The thread-local is a plain pointer, so a call from an exiting thread finds either live state or none.
template <class T>
T& per_thread() {
  static thread_local OfThisFork<T>* instance = nullptr;
  if (instance != nullptr && instance->current()) return instance->value;
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* ending) {
      instance = nullptr;
      delete static_cast<OfThisFork<T>*>(ending);
    });
    return created;
  }();
  instance = new OfThisFork<T>;
  pthread_setspecific(key, instance);
  return instance->value;
}

// The process's one T, locked for as long as this object lives.
template <class T>
class Locked {
 public:
  Locked() : shared_(process_local<Shared>()), lock_(shared_.mutex) {}
  T* operator->() const { return &shared_.value; }
  T& operator*() const { return shared_.value; }

 private:
  struct Shared {
    std::mutex mutex;
    T value{};
  };
  Shared& shared_;
  std::lock_guard<std::mutex> lock_;
};

}  // namespace cudaguard
