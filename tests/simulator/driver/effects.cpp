// Kernels do not run. SIM_EFFECTS scripts what each would do, as PART_OF_NAME=EFFECT,...
#undef _FORTIFY_SOURCE  // the real driver calls fprintf by its plain name

#include <cstdio>
#include <cstring>

#include "programs/mix.h"
#include "programs/walk.h"
#include "shim/gpu/machine_code.h"
#include "simulator/driver/patches.h"
#include "simulator/driver/state.h"

namespace simulator {
namespace {

using cudaguard::AccessKind;

template <class T>
T argument(const std::string& packed, size_t offset) {
  T value{};
  if (offset + sizeof value <= packed.size()) std::memcpy(&value, &packed[offset], sizeof value);
  return value;
}

float* slack_at(CUdeviceptr address) {
  constexpr size_t kSlack = 512;
  static float slack = 0;
  auto near = state().ever_small.upper_bound(address + kSlack);
  if (near == state().ever_small.begin()) return nullptr;
  --near;
  return address < near->first + near->second + kSlack ? &slack : nullptr;
}

float* reach(CUdeviceptr address, CUstream stream, size_t bytes = sizeof(float)) {
  const Block* block = nullptr;
  char* contents = contents_of(address, bytes, &block);
  if (contents == nullptr) return slack_at(address);
  const int device = stream->context->device;
  const bool foreign =
      block->kind == Kind::device && block->device != device && !state().peers.contains({device, block->device});
  return foreign ? nullptr : reinterpret_cast<float*>(contents);
}

float* access(CUdeviceptr address, CUstream stream, AccessKind kind, size_t bytes = sizeof(float)) {
  show_to_patch(static_cast<uint64_t>(kind), address, bytes, kind);
  return reach(address, stream, bytes);
}

CUdeviceptr pointer_in(CUdeviceptr table, CUstream stream) {
  show_to_patch(cudaguard::kAccessKinds, table, sizeof table, AccessKind::read);
  return *reinterpret_cast<CUdeviceptr*>(reach(table, stream));
}

// It matters on which side of the kernel's wait its load is, so that has its place in the real code.
void read_beside_wait(const CUfunc_st& kernel, const std::string& packed) {
  using cudaguard::MachineCode;
  const uint64_t at = offset_in({machine_code_of(kernel), 90}, MachineCode::kGlobalLoad);
  for (running_thread = 0; running_thread < argument<uint32_t>(packed, 24); running_thread++) {
    show_to_patch(at / MachineCode::kBytes, argument<CUdeviceptr>(packed, 0) + running_thread * sizeof(float),
                  sizeof(float), AccessKind::read);
  }
}

// The kernels of programs/walk.h.
void walk(const CUfunc_st& kernel, const std::string& packed, CUstream stream) {
  auto data = argument<CUdeviceptr>(packed, 0);
  if (kernel.name.find("table") != std::string::npos) data = pointer_in(data, stream);
  auto first = argument<int64_t>(packed, 8);
  if (kernel.name.find("from") != std::string::npos) first = static_cast<int64_t>(pointer_in(first, stream));
  const auto step = argument<Step>(packed, 28);
  for (int thread = 0; thread < argument<int>(packed, 24); thread++) {
    running_thread = thread;
    const auto take = [&](AccessKind kind) {
      const int64_t index = first + thread * argument<int64_t>(packed, 16);
      float* place = access(data + sizeof(float) * index, stream, kind);
      if (place != nullptr && kind != AccessKind::read) *place = 1;
    };
    if (step == Step::atomic) take(AccessKind::atomic);
    if (step == Step::write || step == Step::write_then_read) take(AccessKind::write);
    if (step != Step::write && step != Step::atomic) take(AccessKind::read);
    if (step == Step::read_then_write) take(AccessKind::write);
  }
}

// The kernels of programs/mix.h.
void mix(const CUfunc_st& kernel, const std::string& packed, CUstream stream) {
  auto job = argument<Mixing>(packed, 0);
  if (kernel.name.find("table") != std::string::npos)
    job.to = reinterpret_cast<uint32_t*>(pointer_in(reinterpret_cast<CUdeviceptr>(job.to), stream));
  const auto word = [&](const uint32_t* address, AccessKind kind) -> uint32_t& {
    return *reinterpret_cast<uint32_t*>(access(reinterpret_cast<CUdeviceptr>(address), stream, kind));
  };
  for (running_thread = 0; running_thread < job.count; running_thread++) {
    const uint32_t old = word(job.to + running_thread, AccessKind::read);
    word(job.to + running_thread, AccessKind::write) =
        mixed(old, word(job.from + running_thread, AccessKind::read), job.salt);
  }
}

CUresult perform(const std::string& effect, const std::string& packed, CUstream stream) {
  const auto pointer = argument<CUdeviceptr>(packed, 0);
  if (effect == "store" || effect == "indirect") {  // (float* data, long index), or (float** table, long index)
    const CUdeviceptr data = effect == "store" ? pointer : pointer_in(pointer, stream);
    float* element = access(data + sizeof(float) * argument<int64_t>(packed, 8), stream, AccessKind::write);
    if (element == nullptr) return CUDA_ERROR_ILLEGAL_ADDRESS;
    *element = 1;
  } else if (effect == "stride") {  // (float* data, long stride); unless that is 1, a later thread faults
    const auto stride = argument<int64_t>(packed, 8);
    for (const int thread : {0, 1}) access(pointer + sizeof(float) * thread * stride, stream, AccessKind::write);
    if (stride != 1) return CUDA_ERROR_ILLEGAL_ADDRESS;
  } else if (effect == "poke") {  // (char* data, long offset)
    *reinterpret_cast<char*>(access(pointer + argument<int64_t>(packed, 8), stream, AccessKind::write, 1)) = 1;
  } else if (effect == "double") {  // (float* sum, const float* value)
    *access(pointer, stream, AccessKind::write) =
        2 * *access(argument<CUdeviceptr>(packed, 8), stream, AccessKind::read);
  } else if (effect == "load16") {  // (float4* data)
    if (pointer % 16 != 0) return CUDA_ERROR_MISALIGNED_ADDRESS;
  } else if (effect == "spin") {  // (int milliseconds)
    stream->busy_until = std::chrono::steady_clock::now() + std::chrono::milliseconds(argument<int>(packed, 0));
  } else if (effect == "run") {  // (float* data, long count)
    for (int64_t index = 0; index < argument<int64_t>(packed, 8); index++) {
      if (float* element = reach(pointer + sizeof(float) * index, stream)) *element = 1;
    }
  } else if (effect == "gate" || effect == "hog") {  // (int* flags)
    stream->gate = reinterpret_cast<int*>(pointer);
    stream->fills_gpu = effect == "hog";
  } else if (effect == "ring") {  // (bool is_due), and the flag's address is in a variable
    const auto doorbell = argument<CUdeviceptr>(std::string(contents_of(state().variables, 8), 8), 0);
    if (argument<bool>(packed, 0)) *reinterpret_cast<int*>(access(doorbell, stream, AccessKind::write)) = 1;
  } else if (effect == "swap") {  // (char* word), which it reads and then swaps
    access(pointer, stream, AccessKind::read);
    if (argument<bool>(packed, 8)) access(pointer, stream, AccessKind::atomic);
  } else if (effect == "open") {  // (int* flags)
    *reinterpret_cast<int*>(pointer) = 1;
  } else if (argument<int>(packed, 0) != 0) {  // an error code, raised unless the first argument is zero
    return static_cast<CUresult>(std::stoi(effect));
  }
  return CUDA_SUCCESS;
}

// A piece at a time, as the driver's printf for kernels does.
void print_assert(const CUfunc_st& kernel) {
  std::fprintf(stderr, "%s:%u", "/src/programs/fault.cu", 19U);
  std::fprintf(stderr, ": %s: block: [0,0,0], thread: [0,0,0]", kernel.name.c_str());
  std::fputs(" Assertion `value == 0` failed.", stderr);
  std::fputc('\n', stderr);
}

}  // namespace

void run_kernel(const CUfunc_st& kernel, const Shape& shape, const std::string& arguments, CUstream stream) {
  if (kernel.name.starts_with("cudaguard_stress")) return run_stress_kernel(kernel.name, arguments);
  if (kernel.name.starts_with("cudaguard_scan")) return run_scan_kernel(shape, arguments, stream);
  if (kernel.name.find("compute_") != std::string::npos) return run_arithmetic(kernel.name, shape, arguments);
  if (kernel.name.starts_with("cudaguard_")) return run_zone_kernel(arguments, stream);
  if (kernel.name.ends_with("waiting_walk")) return read_beside_wait(kernel, arguments);
  if (kernel.name.starts_with("_Z4walk") || kernel.name.starts_with("_Z9walk_from") ||
      kernel.name.starts_with("_Z10walk_table") || kernel.name.ends_with("_walk"))
    return walk(kernel, arguments, stream);
  if (kernel.name.find("staged_") != std::string::npos) return run_block_kernel(kernel, shape, arguments, stream);
  if (kernel.name.find("load_stored_tile") != std::string::npos)
    return show_described_load(pointer_in(argument<CUdeviceptr>(arguments, 0), stream));
  if (kernel.name.find("mix_") != std::string::npos) return mix(kernel, arguments, stream);
  static const auto* const script = new std::vector(comma_separated(setting("SIM_EFFECTS", "")));
  for (const std::string& line : *script) {
    const size_t equals = line.find('=');
    if (kernel.name.find(line.substr(0, equals)) == std::string::npos) continue;
    if (line.ends_with("=spin")) offer_core_dump(kernel, shape);
    const CUresult fault = perform(line.substr(equals + 1), arguments, stream);
    if (fault == CUDA_SUCCESS) return;
    if (fault == CUDA_ERROR_ASSERT) print_assert(kernel);
    stream->faulted = true;
    state().unnoticed_fault = fault;
    state().faulted_gpu = static_cast<int>(state().visible.at(stream->context->device).first);
    return dump_core_if_asked(kernel, shape, arguments);
  }
}

}  // namespace simulator
