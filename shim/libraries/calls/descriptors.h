// What lies behind a library call's pointers: descriptors, and arrays of extents.
#pragma once

#include "libraries/calls/records.h"

namespace cudaguard {

// Only while the call is under way, and after its reason was taken, since this asks the library.
void read_descriptors(const RawLibraryCall& raw, LibraryCall& call);

// For ncclCommInitAll, which gives no reason when its list has one device twice.
std::optional<std::pair<int64_t, int64_t>> ranks_listed_with_one_gpu(const LibraryCall& call);

}  // namespace cudaguard
