// The TMA descriptors among a launch's arguments. No patch sees a store through one, and only newer ones see a load.
#pragma once

#include "evidence/uses.h"
#include "evidence/work.h"

namespace cudaguard {

// `place` is that of a pointer into the buffer. None unless a descriptor starts there, and the kernel uses such.
std::optional<AccessKind> use_of_descriptor(const Work& launch, uint32_t place, const Allocation& buffer,
                                            Author author);

// Which of the buffer's bytes from `start` on is not known, so the first stand for them.
Touch touch_through_descriptor(AccessKind kind, uint64_t start, uint64_t buffer_bytes);

// Where all of them point.
std::vector<uintptr_t> described_addresses(const Work& launch);

}  // namespace cudaguard
