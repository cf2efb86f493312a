// What a launch's arguments say about a fault.
#pragma once

#include <optional>

#include "state/allocations.h"
#include "state/work.h"

namespace cudaguard {

// How well a clue would explain the fault by itself.
enum class Weight { none, weak, fair, strong };

struct Clue {
  Weight weight = Weight::none;
  std::string fact;  // "argument 1 (float*) is host memory"
  std::string help;
  std::optional<Allocation> allocation;
};

struct ArgumentContext {
  int error = 0;
  int device = -1;
  bool reaches_pageable_memory = false;
  Time ran{};  // for a kernel in a graph, when it was replayed
};

// The strongest first.
std::vector<Clue> find_clues(const Work& launch, const ArgumentContext& context);

// One line for each argument, numbered from 0.
std::vector<std::string> argument_lines(const Work& launch);

}  // namespace cudaguard
