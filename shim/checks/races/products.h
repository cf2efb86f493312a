// What a matrix product of cuBLAS reads and writes. On Hopper its kernels may use TMA, which no patch sees, but the
// sizes in the call give its bytes as exactly as those of a copy.
#pragma once

#include "checks/races/ordering.h"
#include "libraries/calls/records.h"

namespace cudaguard {

// For each launch that has joined the order of work.
void note_launch_of_product(const Ordering::Added& launch);

struct Product {
  Tick tick;  // of its last launch
  StreamWork work;
};

// After a call has succeeded. None unless it launched kernels, and all on one stream.
std::optional<Product> launched_product(const RawLibraryCall& call);

void append_uses(const RawLibraryCall& product, std::vector<MemoryUse>& uses);

}  // namespace cudaguard
