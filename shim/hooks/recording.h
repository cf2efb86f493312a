// Forwards a launch or a replay, and enters it in the flight recorder.
#pragma once

#include "hooks/call.h"
#include "options/options.h"
#include "state/recorder.h"

namespace cudaguard {

// The id of the capture that the stream is in, or 0 if that is not known. Nothing if it is in none.
std::optional<uint64_t> capture_of(CUstream stream);

// Null in light mode.
inline const Stack* launch_stack(const void* subject = nullptr) {
  return options().mode != Mode::light ? capture_history_stack(subject) : nullptr;
}

// With CUDA_LAUNCH_BLOCKING a launch returns only once it has run, and with its own fault.
bool launches_block();

// `fill` sets what is particular to the work, and `equals` compares that part.
template <class Fill, class Equals>
void forward_recorded(Call& call, CUstream stream, const Stack* stack, bool overlaps_previous, const Fill& fill,
                      const Equals& equals) {
  StreamRecord* record = stream_record(stream);
  if (record == nullptr) return;
  if (overlaps_previous) record->stop_marking_ends();
  const Time time = now();
  const bool may_mark = !call.is_observed();
  const bool marks = record->begin_launch() && may_mark && !overlaps_previous;
  const auto is_repeat = [&](const Work& latest) { return latest.stack == stack && equals(latest); };
  if (marks && options().hang_seconds == 0 && record->add_if_repeat(time, is_repeat)) {
    call.forward();
    return record->end_launch();
  }
  const uint32_t mark = marks ? record->mark_start() : record->last_mark();
  const auto add = [&] {
    record->add([&](Work& work) {
      work.stack = stack;
      work.time = time;
      work.mark = mark;
      work.launches = 1;
      fill(work);
    });
  };
  if (launches_block()) add();
  const bool launched = call.forward_waiting();
  record->end_launch();
  if (launches_block()) {
    if (!is_sticky(call.code())) record->record_synchronized(now());
  } else if (launched) {
    add();
    if (may_mark && options().hang_seconds != 0) record->mark_end(mark);
  }
}

}  // namespace cudaguard
