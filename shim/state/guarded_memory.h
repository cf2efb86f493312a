// Deep mode's memory: the kernels of each context, and the quarantine of freed blocks.
#pragma once

#include <array>

#include "gpu/zone_kernels.h"
#include "state/allocations.h"

namespace cudaguard {

// A multiple of the 512 bytes that the driver aligns to, so the program's pointer stays as aligned as it expects.
constexpr uint64_t kRedZoneBytes = 512;

// An absent front zone is empty.
std::array<Zone, 2> red_zones(const Allocation& allocation);
Zone body(const Allocation& allocation, Pattern pattern);

// The context must be current, since the first call loads them.
std::shared_ptr<ZoneKernels> zone_kernels(CUcontext context);
std::vector<std::pair<CUcontext, std::shared_ptr<ZoneKernels>>> loaded_zone_kernels();

struct Quarantined {
  Allocation allocation;
  bool in_stream_order = false;
};

constexpr uint64_t kQuarantineBytes = 256 << 20;
constexpr size_t kQuarantineBlocks = 1024;

// Returns the oldest blocks, if they no longer fit.
std::vector<Quarantined> quarantine(const Quarantined& block);

// Of all contexts if it is null.
std::vector<Quarantined> empty_quarantine(CUcontext context);

// Its red zones count as part of it.
std::optional<Allocation> quarantined_at(uintptr_t address);
uint64_t quarantined_bytes(int device);

void forget_guarded_context(CUcontext context);

}  // namespace cudaguard
