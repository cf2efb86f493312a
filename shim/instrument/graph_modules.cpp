#include "instrument/graph_modules.h"

#include <algorithm>
#include <map>
#include <set>

#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct GraphModule {
  CUcontext context = nullptr;
  std::set<const Kernel*> kernels;
  bool is_fragile = false;
};

using GraphModules = std::map<CUmodule, GraphModule>;

}  // namespace

void note_module_in_graph(CUmodule module, CUcontext context, const Kernel& kernel) {
  const Locked<GraphModules> modules;
  GraphModule& known = (*modules)[module];
  known.context = context;
  known.kernels.insert(&kernel);
}

void forget_graph_module(CUmodule module) { Locked<GraphModules>()->erase(module); }

bool is_in_a_graph(CUmodule module) {
  const Locked<GraphModules> modules;
  return modules->contains(module) || modules->contains(nullptr);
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
