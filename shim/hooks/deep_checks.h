// When deep mode looks at memory, and what it does with what it finds.
#pragma once

#include "rules/memory.h"
#include "state/work.h"

namespace cudaguard {

// Reports pointers that the kernel cannot use.
void check_arguments(const Work& launch);

// These queue a check on the stream, behind the work or ahead of the copy.
void check_after_launch(const Work& launch, CUstream stream);
void check_after_replay(const Graph& graph, const Stack* at, CUstream stream);
void check_before_copy_to_host(const Transfer& copy, CUstream stream);

// Reports what the checks that have run so far found.
void report_damage();

// Every red zone and the quarantine, before the context goes.
void check_guarded_context(CUcontext context);
void check_all_at_exit();

}  // namespace cudaguard
