// When the pinned side of a copy is watched: from the call until the host knows of its end, if that can be seen.
#pragma once

#include "calls/events.h"
#include "checks/races/ordering.h"
#include "support/lifetime.h"

namespace cudaguard {

inline constexpr const char* kLibrarysOwnRaces = "copies were a library's own, and not judged for races";

// Reports them once the locks that were taken after it are free. The watch of the pages may have been first.
struct ChangedSources {
  std::vector<HostRace> races;

  ChangedSources() = default;
  ChangedSources(const ChangedSources&) = delete;
  ChangedSources& operator=(const ChangedSources&) = delete;
  ~ChangedSources();
};

// The process's ordering, locked, for a change that may settle work.
class Settling {
 public:
  Settling() = default;
  Settling(const Settling&) = delete;
  Settling& operator=(const Settling&) = delete;
  ~Settling();

  Ordering* operator->() const { return &*ordering_; }

 private:
  ChangedSources changed_;
  Locked<Ordering> ordering_;
};

void note_writes_to_host(std::span<const MemoryUse> uses);
void watch_if_pinned(const StreamIdentity& stream, Tick tick, const RaceSide& copy);

// Around a call whose work may tell the host of progress unseen. Without a `begin` on this thread, `end` does nothing.
void begin_signal_to_host();
void end_signal_to_host(const Queued& signal);

}  // namespace cudaguard
