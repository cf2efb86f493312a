#pragma once

#include <cuda.h>

#include "evidence/work.h"

namespace cudaguard {

struct MarkedInstance {
  CUgraphExec handle = nullptr;
  bool ends_overlaps = false;
};

struct CopyPlan {
  bool has_markers = true;
  bool may_end_overlaps = false;
  std::span<const std::vector<Addition>> additions{};  // for each kernel, if there are any
};

// Instantiates a copy of the graph that keeps `known.chain_words` up to date as it runs. Null unless the graph is one
// of kernels, copies and memsets in the current context, and its kernels are exactly those of `known`. Null too if
// kernels may overlap, and that is to stay so.
MarkedInstance instantiate_with_markers(CUgraph graph, uint64_t flags, Graph& known, const CopyPlan& plan);

}  // namespace cudaguard
