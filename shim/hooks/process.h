// The guard's life in a process: start, fork and exit.
#pragma once

namespace cudaguard {

bool guard_is_on();
// Whether this is one of NVIDIA's profilers, or a process that Nsight Compute started.
bool is_under_nsight();

// Warnings about settings wait for this, so that a program without CUDA hears nothing.
void note_cuda_use();

// Through libc itself: a shell defines its own setenv, which does not work before its main has run.
void set_environment(const char* variable, const char* value, bool replace);

}  // namespace cudaguard
