// Buffers whose address has got into GPU memory, such as a __device__ pointer. Any kernel can reach those, whatever
// its arguments are, and whatever an earlier launch of it did.
#pragma once

#include "checks/access/launch_buffers.h"

namespace cudaguard {

// Looks for addresses in the first bytes that a copy takes from the host.
void publish_addresses_in(const Transfer& transfer);

// A kernel that writes outside its arguments' buffers may have stored their addresses there.
void publish_arguments(const LaunchBuffers& launch);
void note_stray_write(uintptr_t address);

// Then a kernel can tell the host of progress.
bool is_host_memory_published();

}  // namespace cudaguard
