// Which recorded launches could have faulted, likeliest first.
#pragma once

#include "rules/arguments.h"
#include "state/stream_record.h"

namespace cudaguard {

// Points into the histories that it was ranked from.
struct Suspect {
  const Work* launch = nullptr;  // a replay, only if the graph's kernels are not known
  const Work* replay = nullptr;  // set if the launch is part of a graph
  CUstream stream = nullptr;
  bool marked = false;       // the GPU's last marker on its stream is this work's
  size_t queued_behind = 0;  // work after it that never started
  size_t times = 1;          // launches of the same kernel from the same place, with the same clues
  std::vector<Clue> clues;

  [[nodiscard]] Weight weight() const { return clues.empty() ? Weight::none : clues.front().weight; }
  [[nodiscard]] std::string symbol() const { return launch->kernel != nullptr ? launch->kernel->symbol : ""; }
};

std::vector<Suspect> rank_suspects(const std::vector<StreamHistory>& streams, int error);

// "`scale` on the default stream, grid (1, 1, 1), block (32, 1, 1)"
std::string suspect_text(const Suspect& suspect);

}  // namespace cudaguard
