// The guard's life in a process: start, fork and exit.
#pragma once

namespace cudaguard {

bool guard_is_on();

// Warnings about settings wait for this, so that a program without CUDA hears nothing.
void note_cuda_use();

// Through libc itself: a shell defines its own setenv, which does not work before its main has run.
void set_environment(const char* variable, const char* value, bool replace);

}  // namespace cudaguard
