// Failures in NVIDIA's libraries.
#pragma once

#include "libraries/rules/call.h"
#include "report/finding.h"

namespace cudaguard {

// The rule is library/failed if nothing more is known.
Finding explain_library_failure(const LibraryFailure& failure);

// Made before the call, which will crash.
Finding device_scalar_in_host_mode(const LibraryCall& call, const LibraryArgument& scalar);

// These add to a report that a CUDA call or a kernel has caused.

bool is_foreign_handle(const LibraryCall& call, const CurrentContext& current);
void add_foreign_handle(Finding& finding, const LibraryCall& call, const CurrentContext& current);

void add_handle_pile(Finding& finding, const HandlePile& pile);

}  // namespace cudaguard
