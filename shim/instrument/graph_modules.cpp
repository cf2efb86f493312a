#include "instrument/graph_modules.h"

#include <algorithm>
#include <map>

#include "state/modules.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct GraphModule {
  CUcontext context = nullptr;
  Author author = Author::library;
  std::map<const Kernel*, CUfunction> kernels{};
  bool is_fragile = false;
};

using GraphModules = std::map<CUmodule, GraphModule>;

}  // namespace

void note_module_in_graph(CUmodule module, CUcontext context, CUfunction function, Author author) {
  const Kernel& kernel = kernel_of(function);
  const Locked<GraphModules> modules;
  GraphModule& known = modules->try_emplace(module, GraphModule{context, author}).first->second;
  known.context = context;
  known.kernels[&kernel] = function;
}

void forget_graph_module(CUmodule module) { Locked<GraphModules>()->erase(module); }

std::optional<Author> author_in_graphs(CUmodule module) {
  const Locked<GraphModules> modules;
  if (const auto found = modules->find(module); found != modules->end()) return found->second.author;
  return modules->contains(nullptr) ? std::optional(Author::library) : std::nullopt;
}

CUfunction function_in_graphs(CUmodule module, const Kernel* kernel) {
  const Locked<GraphModules> modules;
  const auto found = modules->find(module);
  return found != modules->end() && found->second.kernels.contains(kernel) ? found->second.kernels.at(kernel) : nullptr;
}

bool is_fragile(CUmodule module) {
  const Locked<GraphModules> modules;
  const auto found = modules->find(module);
  return modules->contains(nullptr) || (found != modules->end() && found->second.is_fragile);
}

std::vector<CUmodule> graph_modules(CUcontext context, const Kernel* kernel) {
  std::vector<CUmodule> found;
  const Locked<GraphModules> modules;
  for (const auto& [module, known] : *modules) {
    if (module != nullptr && known.context == context && (kernel == nullptr || known.kernels.contains(kernel)))
      found.push_back(module);
  }
  return found;
}

void note_instance_made_under(std::span<const CUmodule> patched) {
  const Locked<GraphModules> modules;
  for (auto& [module, known] : *modules) {
    if (std::ranges::find(patched, module) == patched.end()) known.is_fragile = true;
  }
}

}  // namespace cudaguard
