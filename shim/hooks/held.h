// Reports that wait, because their caller is known to handle the error.
#pragma once

#include "rules/expected.h"

namespace cudaguard {

void hold(Finding finding, Expectation expectation);

// This thread's allocator got its memory after all.
void drop_held_retry();

// This thread's allocator has given up.
void release_held_retry();

void release_held_at_exit(int status);

}  // namespace cudaguard
