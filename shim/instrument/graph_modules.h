// The modules whose kernels are in graphs. An instance that was made while a module was not patched dies if it is
// replayed while that module is; such a module is called fragile.
#pragma once

#include <cuda.h>

#include <span>
#include <vector>

#include "evidence/code.h"

namespace cudaguard {

// A null module is one that is not known, and so may be any.
void note_module_in_graph(CUmodule module, CUcontext context, const Kernel& kernel);
void forget_graph_module(CUmodule module);

bool is_in_a_graph(CUmodule module);
bool is_fragile(CUmodule module);

// Those of a context; with a kernel, only those that hold it.
std::vector<CUmodule> graph_modules(CUcontext context, const Kernel* kernel = nullptr);

// An instance was made or changed. Its nodes are not all known, so every other module in a graph is now fragile.
void note_instance_made_under(std::span<const CUmodule> patched);

}  // namespace cudaguard
