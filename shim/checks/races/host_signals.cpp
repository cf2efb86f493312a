#include "checks/races/host_signals.h"

namespace cudaguard {

void HostSignals::end(StreamRecord* stream) {
  being_queued_--;
  any_lost_ = any_lost_ || stream == nullptr;
  drop_ended();
  if (!any_lost_) latest_[stream->weak_from_this()] = next_sequence();
}

bool HostSignals::any_under_way() {
  drop_ended();
  return being_queued_ != 0 || any_lost_ || !latest_.empty();
}

void HostSignals::drop_ended() {
  std::erase_if(latest_, [&](const auto& entry) {
    const auto stream = entry.first.lock();
    any_lost_ = any_lost_ || !stream;
    return any_lost_ || stream->is_retired(entry.second);
  });
}

}  // namespace cudaguard
