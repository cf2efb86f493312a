// A pool counts red zones and the quarantine as in use, so the program's own bytes are counted here.
#pragma once

#include "calls/events.h"

namespace cudaguard {

void record_pool_use(CUmemoryPool pool, uintptr_t address, uint64_t bytes);
void forget_pool_use(uintptr_t address);
void forget_pool(CUmemoryPool pool);

void correct(const ReadPoolAttribute& query);
void follow(const SetPoolAttribute& change);
// The quarantine has kept the pool from shrinking as it would have.
void shrink_to_threshold(CUmemoryPool pool);

}  // namespace cudaguard
