// What a record says that its process is doing. It claims no more than the markers and the waiting threads prove.
#pragma once

#include "record/reader.h"

namespace cudaguard::status {

enum class Progress {
  running,      // some of `current` has begun and not ended
  started,      // `current` has begun, and nothing shows whether it has ended
  not_started,  // the GPU has reached none of `queued`
  unknown,      // there are no markers; `current` is all that the host has not waited for
  idle,
};

struct StreamActivity {
  const flight::StoredStream* stream;
  Progress progress = Progress::idle;
  std::vector<flight::WorkEntry> current{};
  std::vector<flight::WorkEntry> queued{};
};

// `now` is on the clock of the record's host.
std::vector<StreamActivity> activity_in(const flight::StoredRecord& record, flight::Instant now);

inline double seconds_between(flight::Instant earlier, flight::Instant now) {
  const uint64_t milliseconds = now > earlier ? (now - earlier) / 1'000'000 : 0;
  return static_cast<double>(milliseconds) / 1000;
}

}  // namespace cudaguard::status
