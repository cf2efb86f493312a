// CUPTI is the only view into a static runtime. It takes one subscriber, so using it shuts profilers out.
#pragma once

#include <cupti_callbacks.h>

namespace cudaguard {

// Who gets the callbacks, should there be a subscription.
void set_cupti_listener(CUpti_CallbackFunc listener);

// When the driver starts: if the user asked for it, or if a runtime's own failures would be seen in no other way.
void start_cupti_for_run(bool runtime_is_silent);

// To follow the error through cudaGetLastError. Says whether CUPTI is watching.
bool start_cupti_after_error();

// The program is about to subscribe, and has the better right.
void give_up_cupti();

// The Sanitizer API shuts CUPTI out, but can tell of the runtime's calls in the same form. `start` has it do that.
void stand_in_for_cupti(bool (*start)());
void tell_cupti_listener(CUpti_CallbackId id, const void* details);

// Whether this is one of NVIDIA's profilers, or a process that Nsight Compute started.
bool is_under_nsight();

}  // namespace cudaguard
