// Deep mode's allocator: red zones around each block, and a quarantine, behind which calls behave as they do bare.
#pragma once

#include "hooks/call.h"
#include "options/options.h"
#include "rules/memory.h"

namespace cudaguard {

// CUPTI shows a call only once it is over, too late to change it.
inline bool is_deep(const Call& call) { return options().mode == Mode::deep && !call.is_observed(); }

// Forwards an allocation with `amount` raised by `extra`, and then bare if that did not fit. Says whether it is padded.
bool forward_padded(Call& call, size_t& amount, size_t extra);

// Moves the allocation past its front zone and fills it. With no stream, this waits for the fill.
void lay_out_zones(Allocation& allocation, CUstream stream);

// Frees a padded allocation, into the quarantine if it can. `address` is the call's argument.
void free_padded(Call& call, CUdeviceptr& address, const Allocation& allocation, CUstream stream);

// Says whether any memory came back.
bool release_quarantine(CUcontext context = nullptr);

// Red zones and the quarantine are valid memory to the driver, so it would let such a transfer through.
bool fails_bare(const Transfer& transfer);
bool is_hidden_memory(uintptr_t address);

}  // namespace cudaguard
