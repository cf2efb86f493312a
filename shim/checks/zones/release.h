#pragma once

// How blocks leave the quarantine.
#include "checks/zones/tasks.h"
#include "state/quarantine.h"

namespace cudaguard {

// What is left to check of a block that nothing uses.
void add_last_checks(std::vector<Task>& tasks, const Quarantined& block);

// Checks and frees them. One that cannot be freed safely now goes back to the quarantine. Freeing a block that is not
// in stream order waits for the GPU, so those must come only when the program has just waited too.
// Says whether it freed any.
// `lets_pools_shrink`: a pool learns at once that its block is free, and may give that memory back to the GPU.
bool give_back(std::vector<Quarantined> blocks, bool lets_pools_shrink = false);

bool give_back_pooled_blocks();

// For memory that leaves in some other way, or our kernel would fault on it.
void wait_for_jobs_on(const Allocation& allocation);

}  // namespace cudaguard
