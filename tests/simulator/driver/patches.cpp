#include "simulator/driver/patches.h"

#include <algorithm>
#include <utility>

#include "kernels/access_probe.h"

namespace simulator {
namespace {

namespace abi = cudaguard::sanitizer;

CUmodule module_of(const CUfunc_st& kernel) {
  static auto* const cubins = new std::set<std::string>;
  return reinterpret_cast<CUmodule>(const_cast<std::string*>(&*cubins->insert(kernel.cubin).first));
}

bool is_chain(const CUgraphNode_st& first, const CUgraphNode_st& second) {
  return first.type == CU_GRAPH_NODE_TYPE_KERNEL && second.type == CU_GRAPH_NODE_TYPE_KERNEL &&
         std::ranges::count(second.after, &first) != 0;
}

bool was_made_under(const PatchedModules& then, CUmodule module) {
  return then.contains(module) && then.at(module) == patches().patched.at(module);
}

}  // namespace

Patches& patches() {
  static auto* const all = new Patches;
  return *all;
}

void announce_module(const CUfunc_st& kernel, CUcontext context) {
  if (patches().subscriber == nullptr || !patches().announced.insert(module_of(kernel)).second) return;
  const abi::ModuleData loaded{context, module_of(kernel), kernel.cubin.size(), kernel.cubin.data()};
  patches().subscriber(nullptr, abi::Domain::resource, abi::kModuleLoaded, &loaded);
}

// The real one comes when the launch is made. That is the same for any launch that can be patched, which finds the GPU
// idle.
bool announce_launch(const CUfunc_st& kernel, std::array<unsigned, 3> grid, std::array<unsigned, 3> block,
                     CUstream stream) {
  Patches& all = patches();
  all.job = nullptr;
  all.running_code = code_address_of(kernel.name);
  if (all.subscriber == nullptr) return true;
  CUmodule module = module_of(kernel);
  const abi::LaunchData launch{stream->context, stream, stream, module, nullptr, kernel.name.c_str(), grid,
                               block,           {},     0,      nullptr};
  if (all.patched_for_replay == nullptr) {
    all.subscriber(nullptr, abi::Domain::launch, abi::kLaunchBegins, &launch);
  } else if (all.patched.contains(module) && !was_made_under(*all.patched_for_replay, module)) {
    stream->faulted = true;
    state().unnoticed_fault = CUDA_ERROR_ILLEGAL_INSTRUCTION;
    return false;
  } else {
    const abi::NodeData node{nullptr, 0, nullptr, CU_GRAPH_NODE_TYPE_KERNEL, launch};
    all.subscriber(nullptr, abi::Domain::graphs, abi::kNodeBegins, &node);
  }
  if (!all.patched.contains(module)) all.job = nullptr;
  if (all.job != nullptr) all.running_patches = all.patched.at(module);
  for (const auto& access : std::exchange(all.late_accesses, {})) access();
  return true;
}

void bind_to_patches(CUgraph_st& instance) {
  for (size_t index = 0; index < instance.nodes.size(); index++) {
    const bool is_chained =
        index + 1 < instance.shapes.size() && is_chain(*instance.shapes[index], *instance.shapes[index + 1]);
    instance.nodes[index] = [run = instance.nodes[index], patched = patches().patched, is_chained](CUstream stream) {
      patches().patched_for_replay = &patched;
      patches().is_chained = is_chained;
      run(stream);
      patches().is_chained = false;
      patches().patched_for_replay = nullptr;
    };
  }
}

void show_described_load(CUdeviceptr start) {
  if (patches().job != nullptr && patches().running_patches.contains(abi::Instruction::tensor_load))
    cudaguard::AccessProbe<HostMemory>::note_described_load(*patches().job, start);
}

void show_now_or_late(const std::function<void()>& show) {
  if (!patches().is_chained) return show();
  patches().late_accesses.emplace_back([show, block = running_block, thread = running_thread] {
    running_block = block;
    running_thread = thread;
    show();
  });
}

void show_to_patch(uint64_t instruction, CUdeviceptr address, uint32_t bytes, cudaguard::AccessKind kind) {
  constexpr uint64_t kInstructionBytes = 16;
  show_now_or_late([=, code = patches().running_code] {
    if (patches().job == nullptr) return;
    cudaguard::AccessProbe<HostMemory>::note(*patches().job, code + instruction * kInstructionBytes, address, bytes,
                                             kind, false);
  });
}

}  // namespace simulator

using namespace simulator;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return api(__func__, Needs::context, [&] {
    announce_module(*function, current);
    *module = module_of(*function);
    return CUDA_SUCCESS;
  });
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
