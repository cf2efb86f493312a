// Whatever the guard adds to a stream takes a place in the driver's queue, which holds about 1021 launches. A program
// may fill that queue behind work that waits for the host, so it must lose none of those places.
#pragma once

#include <atomic>

#include "state/stream_record.h"

namespace cudaguard {

// The driver reads it as it starts.
constexpr const char* kQueueScale = "CUDA_SCALE_LAUNCH_QUEUES";

// Null if the queues are long enough as they are, or must not be changed.
const char* wanted_queue_scale();
void note_driver_started(int version);

// Where the queues could not be made longer, nothing is added to any stream while one may be waiting for the host.
extern std::atomic<bool> queues_are_short;
void record_wait_for_host(StreamRecord& stream);
bool any_stream_waits_for_host();
// A single marker behind such a wait shows when it is over.
bool is_first_behind_wait(const StreamRecord& stream);

inline bool queues_have_room() {
  return !queues_are_short.load(std::memory_order_relaxed) || !any_stream_waits_for_host();
}

}  // namespace cudaguard
