// Loads uncompressed fatbins, and reads each kernel's parameters and limits from the cubin. It shares no code with
// the product's reader, so that one mistake cannot be in both.
#include <elf.h>
#include <thread>

#include <cstring>
#include <span>

#include "kernels/values.h"
#include "kernels/zones.h"
#include "simulator/driver/patches.h"
#include "simulator/driver/state.h"

struct CUmod_st {  // NOLINT(readability-identifier-naming)
  CUresult verdict = CUDA_ERROR_NO_BINARY_FOR_GPU;
  std::string cubin;
};

namespace simulator {
namespace {

template <class T>
T read(const char* at) {
  T value;
  std::memcpy(static_cast<void*>(&value), at, sizeof(std::array<T, 1>));
  return value;
}

CUresult ptx_verdict(int version) {
  const int known = state().version >= 13000 ? 90 : 80 + state().version % 1000 / 10;
  return version <= known ? CUDA_SUCCESS : CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

CUmodule load(const char* image) {
  auto* module = new CUmod_st;
  if (read<uint32_t>(image) == 0x466243B1) image = read<const char*>(image + 8);
  if (read<uint32_t>(image) != 0xBA55ED50) {
    const char* version = std::strstr(image, ".version ");
    module->verdict =
        version == nullptr ? CUDA_ERROR_INVALID_IMAGE : ptx_verdict((version[9] - '0') * 10 + version[11] - '0');
    return module;
  }
  const int gpu = current_model().architecture;
  for (const char *entry = image + 16, *end = entry + read<uint64_t>(image + 8); entry < end;) {
    const char* payload = entry + read<uint32_t>(entry + 4);
    const int architecture = read<int>(entry + 0x1C);
    const bool is_ptx = read<uint16_t>(entry) == 1;
    if (!is_ptx) module->cubin.assign(payload, read<uint64_t>(entry + 8));
    if (module->verdict != CUDA_SUCCESS && architecture <= gpu && (is_ptx || architecture / 10 == gpu / 10)) {
      module->verdict =
          is_ptx ? ptx_verdict(read<uint16_t>(entry + 0x1A) * 10 + read<uint16_t>(entry + 0x18)) : CUDA_SUCCESS;
    }
    entry = payload + read<uint64_t>(entry + 8);
  }
  if (module->verdict == CUDA_ERROR_NO_BINARY_FOR_GPU)
    log("No device code available for GPU ISA " + std::to_string(gpu));
  return module;
}

Elf64_Shdr section(const std::string& cubin, const std::string& name) {
  if (cubin.empty()) return {};
  const auto header = read<Elf64_Ehdr>(cubin.data());
  const auto at = [&](size_t index) { return read<Elf64_Shdr>(&cubin[header.e_shoff + index * sizeof(Elf64_Shdr)]); };
  for (size_t index = 0; index < header.e_shnum; index++) {
    if (name == &cubin[at(header.e_shstrndx).sh_offset + at(index).sh_name]) return at(index);
  }
  return {};
}

// Each record is a format byte, a tag and two more bytes; in format 4 those give the size of the data that follows.
void visit_records(const std::string& cubin, const std::string& name,
                   const std::function<void(int, const char*)>& visit) {
  const Elf64_Shdr records = section(cubin, name);
  for (const char *at = &cubin[records.sh_offset], *end = at + records.sh_size; at < end;) {
    visit(at[1], at + 4);
    at += 4 + (at[0] == 4 ? read<uint16_t>(at + 2) : 0);
  }
}

CUfunc_st describe(const std::string& cubin, const std::string& name) {
  constexpr int kMaxThreads = 0x05, kParameter = 0x17, kRegisters = 0x2F, kClusterShape = 0x3D;
  constexpr int kReservedShared = 1024;
  CUfunc_st kernel{name, cubin};
  visit_records(cubin, ".nv.info." + name, [&](int tag, const char* data) {
    if (tag == kMaxThreads) kernel.launch_bound = read<int>(data);
    if (tag == kClusterShape) kernel.cluster = read<std::array<unsigned, 3>>(data);
    if (tag != kParameter) return;
    const size_t index = read<uint16_t>(data + 4);
    kernel.parameters.resize(std::max(kernel.parameters.size(), index + 1));
    kernel.parameters[index] = {read<uint16_t>(data + 6), read<uint32_t>(data + 8) >> 18};
  });
  if (name.starts_with("cudaguard_")) kernel.parameters = {{0, sizeof(cudaguard::ZoneJob)}};  // these may come as PTX
  if (name == "cudaguard_scan_few") kernel.parameters = {{0, sizeof(cudaguard::ScanJob<cudaguard::kFewTargets>)}};
  if (name == "cudaguard_scan_many") kernel.parameters = {{0, sizeof(cudaguard::ScanJob<cudaguard::kManyTargets>)}};
  if (name.starts_with("cudaguard_stress")) kernel.parameters = {{0, stress_job_size(name)}};
  const uint32_t symbol = section(cubin, ".text." + name).sh_info & 0xFFFFFF;
  visit_records(cubin, ".nv.info", [&](int tag, const char* data) {
    if (tag == kRegisters && read<uint32_t>(data) == symbol) kernel.registers = read<int>(data + 4);
  });
  kernel.static_shared = std::max(0, static_cast<int>(section(cubin, ".nv.shared." + name).sh_size) - kReservedShared);
  kernel.max_dynamic_shared = 49152 - kernel.static_shared;
  return kernel;
}

CUresult get_function(CUfunction* function, CUmodule module, const char* name, bool from_library) {
  if (module->verdict != CUDA_SUCCESS)
    return refuse(module->verdict, "Kernel (" + std::string(name) + ") cannot be found in library");
  *function = *state().functions.insert(new CUfunc_st(describe(module->cubin, name))).first;
  if (from_library) {
    *function =
        *state().functions.insert(new CUfunc_st{.name = name, .is_library_kernel = true, .twin = *function}).first;
  }
  return CUDA_SUCCESS;
}

// Each query takes one of the two kinds of handle, and refuses the other.
CUresult with_kernel(const char* name, const void* handle, bool library_kernel,
                     const std::function<CUresult(CUfunc_st&)>& body) {
  return api(name, Needs::context, [&] {
    auto* kernel = static_cast<CUfunction>(const_cast<void*>(handle));
    if (!state().functions.contains(kernel) || kernel->is_library_kernel != library_kernel)
      return CUDA_ERROR_INVALID_HANDLE;
    return body(library_kernel ? *kernel->twin : *kernel);
  });
}

// Loading waits for running kernels. The real driver leaves that to the GPU, or to the host under the Sanitizer API.
void wait_for_loading() {
  const std::string waiter = setting("SIM_LOADING_WAITS_ON", "");
  std::chrono::steady_clock::time_point end{};
  for (CUstream stream : state().streams) end = std::max(end, stream->busy_until);
  if (waiter == "host") std::this_thread::sleep_until(end);
  if (waiter != "gpu") return;
  for (CUstream stream : state().streams) stream->busy_until = end;
}

CUresult parameter(const char* name, const void* handle, bool library_kernel, size_t index, size_t* offset,
                   size_t* size) {
  return with_kernel(name, handle, library_kernel, [&](CUfunc_st& kernel) {
    if (!std::exchange(kernel.is_loaded, true)) wait_for_loading();
    if (index >= kernel.parameters.size() || state().version < 12040) return CUDA_ERROR_INVALID_VALUE;
    std::tie(*offset, *size) = kernel.parameters[index];
    return CUDA_SUCCESS;
  });
}

CUresult set_attribute(CUfunc_st& kernel, CUfunction_attribute attribute, int value) {
  if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) kernel.large_clusters = value != 0;
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_SUCCESS;
  if (value + kernel.static_shared > current_model().shared_with_opt_in) return CUDA_ERROR_INVALID_VALUE;
  kernel.max_dynamic_shared = value;
  return CUDA_SUCCESS;
}

int attribute_of(const CUfunc_st& kernel, CUfunction_attribute attribute) {
  const int threads_that_fit = current_model().registers_per_block / ((kernel.registers + 7) / 8 * 8) / 128 * 128;
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return std::min(kernel.launch_bound, threads_that_fit);
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return kernel.registers;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return kernel.static_shared;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return kernel.max_dynamic_shared;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: return static_cast<int>(kernel.cluster[0]);
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT: return static_cast<int>(kernel.cluster[1]);
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH: return static_cast<int>(kernel.cluster[2]);
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED: return kernel.large_clusters ? 1 : 0;
    default: return 0;
  }
}

}  // namespace
}  // namespace simulator

std::string_view simulator::machine_code_of(const CUfunc_st& kernel) {
  const Elf64_Shdr code = section(kernel.cubin, ".text." + kernel.name);
  return std::string_view(kernel.cubin).substr(code.sh_offset, code.sh_size);
}

using namespace simulator;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

// CUDA 11's runtime loads through a private table, which no hook sees.
CUresult simulatorLoadModule(CUmodule* module, const void* image) {
  return (*module = load(static_cast<const char*>(image)))->verdict;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return api(__func__, Needs::context, [&] {
    wait_for_held_streams();
    return simulatorLoadModule(module, image);
  });
}

// A library loads whatever it holds; the verdict comes when a kernel is asked for.
CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* /*jit*/, void** /*jit_values*/,
                           unsigned /*jit_count*/, CUlibraryOption* /*options*/, void** /*values*/,
                           unsigned /*count*/) {
  return api(__func__, Needs::context, [&] {
    *library = reinterpret_cast<CUlibrary>(load(static_cast<const char*>(image)));
    return CUDA_SUCCESS;
  });
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary library, const char* /*name*/) {
  if (state().variables == 0) allocate(&state().variables, 4096, Kind::device);
  if (address != nullptr) *address = state().variables;
  if (size != nullptr) *size = section(reinterpret_cast<CUmodule>(library)->cubin, ".nv.global").sh_size;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return api(__func__, Needs::context, [&] { return get_function(function, module, name, false); });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return api(__func__, Needs::context, [&] {
    return get_function(reinterpret_cast<CUfunction*>(kernel), reinterpret_cast<CUmodule>(library), name, true);
  });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel handle) {
  return with_kernel(__func__, handle, true, [&](CUfunc_st& kernel) {
    *function = &kernel;
    return CUDA_SUCCESS;
  });
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  return parameter(__func__, function, false, index, offset, size);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* size) {
  return parameter(__func__, kernel, true, index, offset, size);
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return with_kernel(__func__, function, false, [&](CUfunc_st& kernel) {
    *value = attribute_of(kernel, attribute);
    return CUDA_SUCCESS;
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return with_kernel(__func__, function, false,
                     [&](CUfunc_st& kernel) { return set_attribute(kernel, attribute, value); });
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel handle, CUdevice /*device*/) {
  return with_kernel(__func__, handle, true,
                     [&](CUfunc_st& kernel) { return set_attribute(kernel, attribute, value); });
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
