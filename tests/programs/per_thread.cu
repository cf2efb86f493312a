// Built with --default-stream per-thread.
#include "scenario.h"

__global__ void on_own_stream() {}

SCENARIO(per_thread_launch) { HERE(on_own_stream<<<1, pick(2048, 32)>>>()); }
