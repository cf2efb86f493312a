// Follows the runtime's last error on each thread.
#pragma once

#include "hooks/call.h"

namespace cudaguard {

void note_runtime_success(const char* call);

// Any failure, reported or not, so that a read of it is no surprise.
void note_error_seen();

void note_error_reported(const Failure& failure, const Finding& finding);

void on_last_error(Call& call, bool clears);
void on_error_text(int code);

}  // namespace cudaguard
