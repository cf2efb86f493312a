// CUPTI's callbacks: the only view into a static runtime. CUPTI takes one subscriber, so using it shuts profilers out.
#pragma once

namespace cudaguard {

// When the driver starts: if the user asked for it, or if a runtime's own failures would be seen in no other way.
void start_cupti_for_run(bool runtime_is_silent);

// To follow the error through cudaGetLastError. Says whether CUPTI is watching.
bool start_cupti_after_error();

// The program is about to subscribe, and has the better right.
void give_up_cupti();

// The driver logs a failure just after CUPTI has shown it.
bool cupti_just_reported(int code);

}  // namespace cudaguard
