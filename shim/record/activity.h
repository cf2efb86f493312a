// What a record says that its process is doing. It claims no more than the markers, the waits and the queries prove.
#pragma once

#include <vector>

#include "record/reader.h"

namespace cudaguard::flight {

enum class Progress {
  running,      // some of `current` has begun and not ended
  started,      // `current` has begun, and nothing shows whether it has ended
  not_started,  // the GPU has reached none of `queued`
  unknown,      // there are no markers; `current` is all that the host has not waited for
  idle,
};

struct StreamActivity {
  const StoredStream* stream;
  Progress progress = Progress::idle;
  std::vector<WorkEntry> current{};
  std::vector<WorkEntry> queued{};
};

// Some of these streams' current work was not over at `proven_at`.
struct Holdup {
  std::vector<size_t> streams;  // indices into Activity::streams
  Instant proven_at = 0;
  bool holds_unrelated_stream = false;  // whose work waits for nothing, and still has not started
};

struct Activity {
  std::vector<StreamActivity> streams;
  std::vector<Holdup> holdups;  // without those that only follow from another
};

// `now` is on the clock of the record's host.
Activity activity_in(const StoredRecord& record, Instant now);

inline double seconds_between(Instant earlier, Instant now) {
  const uint64_t milliseconds = now > earlier ? (now - earlier) / 1'000'000 : 0;
  return static_cast<double>(milliseconds) / 1000;
}

// "a copy". `kernel` is a launch's name.
std::string work_text(WorkKind kind, const std::string& kernel);

}  // namespace cudaguard::flight
