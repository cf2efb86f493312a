// Buffers whose address has got into GPU memory, such as a __device__ pointer. Any kernel can reach those, whatever
// its arguments are, and whatever an earlier launch of it did.
#pragma once

#include "instrument/launch_buffers.h"

namespace cudaguard {

void publish_buffer(const Allocation& buffer);
void publish_managed_variable();

// Those whose addresses are in the first bytes that a copy takes from the host.
std::vector<Allocation> buffers_named_in(const Transfer& transfer);

// Then a kernel can tell the host of progress.
bool is_host_memory_published();

}  // namespace cudaguard
