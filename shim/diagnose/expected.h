// Errors that healthy programs make on purpose.
#pragma once

#include <string_view>

#include "evidence/allocation.h"
#include "state/call.h"

namespace cudaguard {

// An error code that merely replies to a question, whoever asks. `linked` says that the caller is linked to the driver
// and so is no runtime.
bool is_routine_reply(std::string_view call, int code, bool linked);

enum class Handling {
  report,
  ignore,
  postpone_until_failed_exit,  // a probe for a GPU: the program may go on without one
  postpone_for_retry,          // an allocator that frees its cache and tries again
};

struct Expectation {
  Handling handling = Handling::report;
  int attempts = 0;  // after which an allocator gives up
};

// Both take a failure that has its finding. The first needs no symbols, so a healthy program never waits for the
// helper.
Expectation expectation_of(const Failure& failure, std::string_view caller_file);

// The same for what only symbols show; asked just before a report would be printed.
Handling handling_on_stack(const Failure& failure);

// Some of a framework's own kernels run a little past the end of their output, into the bytes that its pool adds by
// rounding up. That harms nothing, and the user, who chose neither the kernel nor the size, could not mend it.
// Whether one call of a framework made both the tensor and the launch, and the bytes from `first` up to `end` lie in
// the tensor's rounding. It counts those that do as skipped.
bool stays_in_frameworks_slack(const Allocation& buffer, uintptr_t first, uintptr_t end, const Stack* launch);

}  // namespace cudaguard
