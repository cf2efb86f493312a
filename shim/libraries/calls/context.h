// What a report gains when the failed call came from one of NVIDIA's libraries.
#pragma once

#include "state/call.h"

namespace cudaguard {

// Called once for each new report, just before it is printed.
void add_library_context(Finding& finding, const Failure& failure);

// An error inside a library's call explains that call's failure too.
void note_report_in_library_call(const Finding& finding);

}  // namespace cudaguard
