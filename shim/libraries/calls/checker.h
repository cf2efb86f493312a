// What the guard does before and after each call of one of NVIDIA's libraries. It is always on.
#pragma once

#include "calls/events.h"
#include "libraries/calls/records.h"
#include "state/call.h"

namespace cudaguard {

// Made by the guard, or by another library's function.
inline bool is_nested_library_call() { return this_thread.busy || current_library_call != nullptr; }

// There is nothing to do for it, except at its first call, at a failure and while one is postponed.
bool is_routine(const LibraryFunction& function);

struct LibraryChecker {
  static constexpr Checker kChecker = Checker::tracking;

  static void before(RawLibraryCall& call);
  static void after(RawLibraryCall& call, Status status);

  // For the report on a handle that belongs to another context.
  static void after(const ChooseContext& choice, Status status);
  static void after(const CreateContext& creation, Status status);
};

}  // namespace cudaguard
