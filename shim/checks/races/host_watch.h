// Sees the host touch pinned memory that a copy is using, by taking away the access to its pages.
#pragma once

#include <functional>

#include "checks/races/evidence.h"
#include "checks/races/vector_clock.h"

namespace cudaguard {

// Only pages that hold nothing but the copy's bytes are watched, so that neighbours are left alone.
void watch_host_side(const RaceSide& copy, Tick tick);

bool any_host_watch();
void end_host_watches(const std::function<bool(Tick tick)>& is_over);

void end_all_host_watches();

// The program is about to have the kernel of the system access these addresses. Takes no lock unless that is a race.
void note_host_access(ByteRange addresses, AccessKind kind);

// Before memory near these addresses is handed out or given back.
void end_host_watches_near(ByteRange addresses);

}  // namespace cudaguard
