// Why a call failed, in the library's own words, with nothing printed and nothing taken from the program.
#pragma once

#include "libraries/calls/records.h"

namespace cudaguard {

// cuBLASLt and cuSPARSE give reasons only to their log. It is borrowed, unless the program uses it itself.
void borrow_log(const LibraryFunction& function);
void return_log(const LibraryFunction& function);

inline constinit thread_local bool has_logged_reason = false;

// Before each call.
inline void forget_logged_reason() { has_logged_reason = false; }

// Right after the call has failed. Empty if the library gives none.
std::string reason_for_failure(const LibraryFunction& function);

// cuDNN tells its reason once. After cudnnGetLastErrorString, this gives the program the one that was taken.
void restore_cudnn_reason(char* message, size_t size);

// From NCCL's reason, which is the only place where it says so.
std::optional<std::pair<int64_t, int64_t>> ranks_on_one_gpu(std::string_view reason);
std::optional<MissingInterface> missing_interface(std::string_view reason);

}  // namespace cudaguard
