// The one place where an address is looked up for a report.
#pragma once

#include "evidence/candidate.h"

namespace cudaguard {

AddressDescription describe_address(uintptr_t address, Sequence as_of = kLatest);

// Describes each word of the arguments that could be an address.
LaunchMemory describe_arguments(const Work& launch, int device, Sequence as_of = kLatest);

// A graph keeps the addresses that it was captured with, though other memory may have come to lie there.
void add_frees_since_capture(LaunchMemory& memory, Sequence captured);

}  // namespace cudaguard
