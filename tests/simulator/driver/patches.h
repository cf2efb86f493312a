// The driver's side of the Sanitizer API. The accesses of scripted kernels go through the product's own patch.
#pragma once

#include <map>
#include <set>

#include "kernels/access.h"
#include "shim/gpu/machine_code.h"
#include "shim/instrument/sanitizer_abi.h"
#include "simulator/driver/state.h"
#include "simulator/host_memory.h"

namespace simulator {

using PatchedInstructions = std::set<cudaguard::sanitizer::Instruction>;
using PatchedModules = std::map<CUmodule, PatchedInstructions>;

struct Patches {
  cudaguard::sanitizer::Callback subscriber = nullptr;
  std::set<CUmodule> announced;
  PatchedModules chosen;  // for the module's next patch
  PatchedModules patched;
  cudaguard::ProbeJob* job = nullptr;                  // of the kernel that is running
  const PatchedModules* patched_for_replay = nullptr;  // if it is a node: when its instance was made

  uint64_t running_code = 0;
  uint32_t dynamic_shared = 0;
  PatchedInstructions running_patches;

  // A kernel node's accesses go to the job of the next node, if that is a kernel which waits for it.
  bool is_chained = false;
  std::vector<std::function<void()>> late_accesses;
};

Patches& patches();

constexpr uint64_t kCodeBytes = 4096;

inline uint64_t code_address_of(std::string_view kernel) {
  return (std::hash<std::string_view>()(kernel) % 0xFFFFF + 1) * kCodeBytes;
}

void announce_module(const CUfunc_st& kernel, CUcontext context);

// False if the kernel dies instead of running.
bool announce_launch(const CUfunc_st& kernel, std::array<unsigned, 3> grid, std::array<unsigned, 3> block,
                     CUstream stream);

// Makes the nodes of a new instance remember which modules were patched.
void bind_to_patches(CUgraph_st& instance);

std::string_view machine_code_of(const CUfunc_st& kernel);

// Of the first instruction that has this operation, after `skipped` others.
inline uint64_t offset_in(const cudaguard::MachineCode& code, uint64_t operation, int skipped = 0) {
  uint64_t at = 0;
  while (at < code.bytes.size() && (code.operation(at) != operation || skipped-- > 0))
    at += cudaguard::MachineCode::kBytes;
  return at;
}

void run_block_kernel(const CUfunc_st& kernel, const Shape& shape, const std::string& packed, CUstream stream);

void show_now_or_late(const std::function<void()>& show);
void show_described_load(CUdeviceptr start);
void show_to_patch(uint64_t instruction, CUdeviceptr address, uint32_t bytes, cudaguard::AccessKind kind);

}  // namespace simulator
