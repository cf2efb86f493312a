#include "libraries/calls/faults.h"

#include <algorithm>
#include <functional>
#include <set>

#include "libraries/calls/evidence.h"
#include "stack/origin.h"
#include "state/sequence.h"

namespace cudaguard {
namespace {

// Another thread may have launched during the call, which only a stack can rule out.
bool has_launched(const RawLibraryCall& call, const Candidate& candidate) {
  const Work& launch = candidate.launch;
  return !candidate.replay && launch.sequence > call.began && launch.sequence <= call.ended &&
         (launch.stack == nullptr || std::ranges::count(launch.stack->native, call.caller) != 0);
}

// Oldest first, and with the one that is under way.
std::vector<RawLibraryCall> calls_that_may_be_running() {
  std::vector<RawLibraryCall> calls = recent_library_calls();
  if (current_library_call != nullptr) calls.emplace_back(*current_library_call).ended = current_sequence();
  return calls;
}

// Empty unless it made every one of these launches.
std::string_view library_behind(const std::vector<Candidate>& candidates) {
  const std::vector<LoadedObject> objects = loaded_objects();
  std::set<std::string_view> names;
  for (const Candidate& candidate : candidates) {
    const LoadedObject* caller = calling_object(objects, candidate.launch.stack);
    const auto library = caller != nullptr ? library_of_file(caller->path) : std::nullopt;
    if (!library) return "";
    names.insert(library_name(*library));
  }
  return names.size() == 1 ? *names.begin() : "";
}

}  // namespace

std::optional<LibraryFault> find_library_fault(const FaultEvidence& fault, const std::vector<Suspect>& suspects) {
  if (suspects.empty()) return std::nullopt;
  const bool reaches_pageable_memory = suspects[0]->memory.reaches_pageable_memory;
  const bool may_be_another_clients = fault.device != nullptr && fault.device->is_shared_through_mps && !fault.core;
  for (const RawLibraryCall& raw : calls_that_may_be_running()) {
    const auto is_its = [&](const Candidate& candidate) { return has_launched(raw, candidate); };
    const auto first = std::ranges::find_if(fault.candidates, is_its);
    if (first == fault.candidates.end()) continue;
    if (suspects[0].weight() == Weight::strong && !is_its(*suspects[0].candidate)) continue;
    LibraryFault found{library_name(raw.function->library), read_library_call(raw), &*first};
    found.input = find_bad_input(*found.call, reaches_pageable_memory);
    found.other_launches = std::ranges::count_if(fault.candidates, std::not_fn(is_its));
    found.is_certain = found.other_launches == 0 && first->launch.stack != nullptr && !may_be_another_clients;
    if (found.input || found.other_launches == 0) return found;
  }
  const std::string_view library = library_behind(fault.candidates);
  return library.empty() ? std::nullopt : std::optional(LibraryFault{library});
}

}  // namespace cudaguard
