// The order of the guard's locks. A build with CUDAGUARD_CHECK_LOCKS aborts where it is broken.
#pragma once

namespace cudaguard {

// Under a lock, only one of a later rank may be taken. Most are leaves, under which none is.
enum class LockRank : unsigned {
  zone_lanes,
  graph_nodes,
  ordering,
  host_signals,
  snapshots,
  published,
  postponed,
  ledger,
  streams,
  leaf,
};

// Specialise it beside a type whose lock is no leaf.
template <class T>
constexpr LockRank kRankOf = LockRank::leaf;

#ifdef CUDAGUARD_CHECK_LOCKS
void note_lock_taken(LockRank rank);
void note_lock_released(LockRank rank);

// Before each CUDA call: the driver may wait for the GPU, or call back into the guard.
void expect_no_lock();
#else
inline void note_lock_taken(LockRank /*rank*/) {}
inline void note_lock_released(LockRank /*rank*/) {}
inline void expect_no_lock() {}
#endif

template <class Mutex, LockRank kRank = LockRank::leaf>
class Ranked {
 public:
  void lock() {
    note_lock_taken(kRank);
    mutex_.lock();
  }
  void unlock() {
    mutex_.unlock();
    note_lock_released(kRank);
  }

 private:
  Mutex mutex_;
};

}  // namespace cudaguard
