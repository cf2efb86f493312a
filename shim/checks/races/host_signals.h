// Host functions and flags tell the host of progress unseen, and run on threads that cannot take a signal. No pinned
// buffer is watched from when one is queued until the program has waited for it.
#pragma once

#include <map>

#include "state/stream_record.h"

namespace cudaguard {

class HostSignals {
 public:
  static constexpr LockRank kRank = LockRank::host_signals;

  // Before and after the call that queues one. The stream is null if it is not known.
  void begin() { being_queued_++; }
  void end(StreamRecord* stream);

  [[nodiscard]] bool any_under_way();

 private:
  void drop_ended();

  std::map<std::weak_ptr<StreamRecord>, Sequence, std::owner_less<>> latest_;
  int being_queued_ = 0;
  bool any_lost_ = false;  // its stream is unknown or gone, so its end cannot be learnt
};

}  // namespace cudaguard
