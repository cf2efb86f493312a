// Reports that wait, because their caller is known to handle the error.
#pragma once

#include "diagnose/expected.h"

namespace cudaguard {

void postpone(Failure failure, Expectation expectation);

// This thread's allocator got its memory after all.
void drop_postponed_retry();

// A pool has handed out memory. If one had given up before, the program has caught that and gone on.
void note_pool_has_memory();

// Since a pool last had memory.
bool cuda_has_refused_pool();

// This thread's allocator has given up.
void report_postponed_retry();

void report_postponed_at_exit(bool program_failed);

}  // namespace cudaguard
