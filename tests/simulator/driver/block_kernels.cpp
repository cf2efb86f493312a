// What each thread does in the kernels of programs/blocks.cu.
#include "shim/gpu/machine_code.h"
#include "simulator/block_runner.h"
#include "simulator/driver/patches.h"

namespace simulator {
namespace {

using cudaguard::MachineCode;

constexpr uint32_t kBlockThreads = 64;
constexpr uint32_t kSharedStart = 1024;
constexpr uint32_t kSharedUnit = 128;

class ThreadScript {
 public:
  ThreadScript(const CUfunc_st& kernel, const std::string& packed, uint32_t thread)
      : name_(kernel.name), code_{machine_code_of(kernel), 90}, thread_(thread) {
    std::memcpy(&data_, packed.data(), sizeof data_);
    if (packed.size() > sizeof data_) std::memcpy(&count_, &packed[sizeof data_], sizeof count_);
  }

  std::vector<BlockStep> steps() {
    const bool is_repaired = is("ILb1");
    for (uint32_t step = 0; is("refill") && step < count_; step++) {
      shared(Action::write, thread_, step);
      barrier(0);
      shared(Action::read, kBlockThreads - 1 - thread_);
      if (is_repaired) barrier(1);
    }
    if (is("lanes")) {
      shared(Action::write, thread_);
      if (is_repaired) steps_.push_back({Action::warp_barrier, 0, 0, ~0U});
      shared(Action::read, thread_ ^ 1);
    }
    if (is("branch") && thread_ < count_) barrier(0);
    if (is("dynamic")) shared(Action::write, thread_ * count_);
    if (is("tail")) {
      if (thread_ < count_) shared(Action::write, thread_);
      barrier(0);
      shared(Action::read, thread_);
    }
    if (is("scratch")) {
      steps_.push_back({Action::global_write, find(MachineCode::kGlobalStore), data_ + thread_ * sizeof(float)});
      if (is_repaired) barrier(0);
      steps_.push_back({Action::global_read, find(MachineCode::kGlobalLoad), data_ + (thread_ ^ 32) * sizeof(float)});
    } else if (is("update") && thread_ < count_) {
      steps_.push_back({Action::global_read, find(MachineCode::kGlobalLoad), data_});
      steps_.push_back({Action::global_write, find(MachineCode::kGlobalStore), data_, 2});
    } else if (!is("update") && !is("dynamic")) {
      const uint64_t element = running_block * kBlockThreads + thread_;
      steps_.push_back({Action::global_write, find(MachineCode::kGlobalStore), data_ + element * sizeof(float)});
    }
    if (is("branch")) barrier(1);
    return steps_;
  }

 private:
  [[nodiscard]] bool is(std::string_view part) const { return name_.find(part) != std::string::npos; }

  [[nodiscard]] uint64_t find(uint64_t operation, int skipped = 0) const {
    return code_address_of(name_) + offset_in(code_, operation, skipped);
  }

  void shared(Action action, uint32_t element, uint32_t value = 0) {
    const uint64_t pc = find(action == Action::read ? MachineCode::kSharedLoad : MachineCode::kSharedStore);
    steps_.push_back({action, pc, kSharedStart + element * sizeof(float), value});
  }

  void barrier(int place) { steps_.push_back({Action::barrier, find(MachineCode::kBarrier & 0x1FF, place)}); }

  const std::string& name_;
  MachineCode code_;
  uint32_t thread_;
  CUdeviceptr data_ = 0;
  uint32_t count_ = 0;
  std::vector<BlockStep> steps_;
};

void show_step(const BlockStep& step) {
  if (patches().job == nullptr) return;
  auto* job =
      reinterpret_cast<cudaguard::BlockJob*>(reinterpret_cast<char*>(patches().job) - cudaguard::kBlockJobOffset);
  if (patches().running_patches.contains(cudaguard::sanitizer::Instruction::shared_access)) log_step(*job, step);
  if (step.action != Action::global_read && step.action != Action::global_write) return;
  const auto kind = step.action == Action::global_read ? cudaguard::AccessKind::read : cudaguard::AccessKind::write;
  cudaguard::AccessProbe<HostMemory>::note(*patches().job, step.pc, step.address, step.bytes, kind, false);
}

}  // namespace

void run_block_kernel(const CUfunc_st& kernel, const Shape& shape, const std::string& packed, CUstream stream) {
  // An access faults only once it is past the last unit.
  const uint32_t bytes = std::max<uint32_t>(
      patches().dynamic_shared, kernel.name.find("dynamic") == std::string::npos ? kBlockThreads * sizeof(float) : 0);
  const uint32_t end = kSharedStart + (bytes + kSharedUnit - 1) / kSharedUnit * kSharedUnit;
  for (running_block = 0; running_block < shape[0][0]; running_block++) {
    BlockScript script;
    for (uint32_t thread = 0; thread < kBlockThreads; thread++)
      script.push_back(ThreadScript(kernel, packed, thread).steps());
    BlockRunner runner(script);
    runner.on_step = [&](BlockRunner::Place place) {
      const BlockStep& step = script[place.thread][place.step];
      if (!stream->faulted) show_now_or_late([step] { show_step(step); });
      if (step.action != Action::write || step.address < end) return;
      stream->faulted = true;
      state().unnoticed_fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    };
    runner.run(running_block);
  }
}

}  // namespace simulator
