// A fault in a kernel of one of NVIDIA's libraries. The user cannot see that code, so the advice is on the call's
// inputs.
#pragma once

#include "libraries/rules/call.h"
#include "report/finding.h"
#include "rules/suspects.h"

namespace cudaguard {

struct BadInput {
  std::string what;
  std::string fix;
  std::optional<Allocation> memory{};
  const Stack* pointer_mode_set_at = nullptr;
};

struct LibraryFault {
  std::string_view library;
  std::optional<LibraryCall> call{};  // none if it was one of several, or was captured into a graph
  const Candidate* launch = nullptr;  // the first of that call's that could have been running
  std::optional<BadInput> input{};
  size_t other_launches = 0;  // that could have been running too
  bool is_certain = false;
};

// An input that makes a kernel read or write where it must not.
std::optional<BadInput> find_bad_input(const LibraryCall& call, bool reaches_pageable_memory);

// Rewords a fault's report, which so far speaks of kernels, and gives it its helps.
void blame_library(Finding& finding, const LibraryFault& fault, const std::vector<Suspect>& suspects);

}  // namespace cudaguard
