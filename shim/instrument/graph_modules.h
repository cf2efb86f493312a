// The modules whose kernels are in graphs. An instance that was made while a module was not patched dies if it is
// replayed while that module is; such a module is called fragile.
#pragma once

#include <cuda.h>

#include <optional>
#include <span>
#include <vector>

#include "evidence/code.h"

namespace cudaguard {

// A null module is one that is not known, and so may be any.
void note_module_in_graph(CUmodule module, CUcontext context, CUfunction function, Author author);
void forget_graph_module(CUmodule module);

// That of its first kernel in a graph. It decides the module's patches for good, since an instance must run under those
// that it was made under. None if the module is in no graph.
std::optional<Author> author_in_graphs(CUmodule module);

// Null unless the module holds the kernel.
CUfunction function_in_graphs(CUmodule module, const Kernel* kernel);

bool is_fragile(CUmodule module);

// Those of a context; with a kernel, only those that hold it.
std::vector<CUmodule> graph_modules(CUcontext context, const Kernel* kernel = nullptr);

// An instance was made or changed. Its nodes are not all known, so every other module in a graph is now fragile.
void note_instance_made_under(std::span<const CUmodule> patched);

}  // namespace cudaguard
