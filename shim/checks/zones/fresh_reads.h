#pragma once

// Looks for the pattern of fresh memory in what copies bring to the host. That takes no GPU work.
#include "calls/events.h"

namespace cudaguard {

// Work may carry the pattern from one buffer to another: a copy does, and so does arithmetic on doubles.
void note_write_on_gpu();

// A copy to pinned memory is looked at once it is known to be over.
void watch_copy_to_host(const Copy& copy);
void look_at_finished_copies();

}  // namespace cudaguard
