// From a library's failed call to its report, unless the failure was expected or has had one.
#pragma once

#include <atomic>

#include "libraries/calls/records.h"

namespace cudaguard {

void diagnose_library_failure(const RawLibraryCall& raw, int code);

// When the program fails: the searches that never found anything.
void report_postponed_library_failures();

// A search has found what it looked for, or a fall-back has worked.
void note_library_success(const LibraryFunction& function);

// Spares each call a lock.
extern std::array<std::atomic<bool>, kLibraryCount> postponed_by_library;
inline std::atomic<bool>& has_postponed_failure(Library library) {
  return postponed_by_library[static_cast<size_t>(library)];
};

}  // namespace cudaguard
