// Allocations, copies and memsets. Device addresses are reserved but unreadable, as they are on a real host.
#include <sys/mman.h>
#include <sys/uio.h>

#include <cstring>

#include "simulator/driver/state.h"

namespace simulator {

char* contents_of(CUdeviceptr address, size_t bytes, const Block** block) {
  auto found = state().blocks.upper_bound(address);
  if (found == state().blocks.begin()) return nullptr;
  const size_t offset = address - (--found)->first;
  if (offset >= found->second.size) return nullptr;
  if (block != nullptr) *block = &found->second;
  return bytes <= found->second.size - offset ? found->second.contents + offset : nullptr;
}

// Two large blocks never share a page.
static uint64_t taken_by(const Block& block) {
  constexpr uint64_t kPage = 2 << 20;
  return block.size > kPage / 2 && block.pool == nullptr ? (block.size + kPage - 1) / kPage * kPage : block.size;
}

uint64_t free_memory(int device) {
  uint64_t free = (state().visible.at(device).second->mebibytes - number_setting("SIM_OTHER_PROCESS_MIB", 0)) << 20;
  for (const auto& [address, block] : state().blocks) {
    if (block.kind == Kind::device && block.device == device) free -= taken_by(block);
  }
  return free;
}

namespace {

struct Export {
  pid_t owner;
  iovec contents;
};

char* map(size_t bytes, int protection) {
  return static_cast<char*>(
      mmap(nullptr, bytes + 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

// On a GPU, an index that has wrapped leads to no memory of the host's. Under qemu it would, without this gap.
char* device_addresses(size_t bytes) {
  constexpr size_t kWrapped = size_t{8} << 30;
  const size_t gap = bytes >= kWrapped ? kWrapped : 0;
  char* start = map(gap + bytes, PROT_NONE);
  if (start == MAP_FAILED || gap == 0) return start;
  munmap(start, gap);
  return start + gap;
}

}  // namespace

CUresult allocate(CUdeviceptr* address, size_t bytes, Kind kind) {
  if (bytes > free_memory(current->device)) return CUDA_ERROR_OUT_OF_MEMORY;
  char* contents = map(bytes, PROT_READ | PROT_WRITE);
  char* seen = kind == Kind::device ? device_addresses(bytes) : contents;
  if (contents == MAP_FAILED || seen == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;  // the kernel limits mappings
  *address = reinterpret_cast<CUdeviceptr>(seen);
  state().blocks[*address] = {bytes, kind, current->device, contents};
  if (kind == Kind::device && bytes < (1 << 20)) state().ever_small[*address] = bytes;
  return CUDA_SUCCESS;
}

namespace {

CUresult allocate_now(const char* name, CUdeviceptr* address, size_t bytes, Kind kind) {
  return api(name, Needs::context, [&] {
    const CUresult capturing = refuse_during_capture();
    return capturing != CUDA_SUCCESS ? capturing : allocate(address, bytes, kind);
  });
}

CUresult release(const char* name, CUdeviceptr address, std::initializer_list<Kind> kinds) {
  return api(name, Needs::context, [&] {
    if (const auto pooled = state().blocks.find(address);
        pooled != state().blocks.end() && pooled->second.pool != nullptr) {
      state().unmapped[address] = pooled->second.size;
      state().ever_small.erase(address);
      pooled->second.pool->used -= pooled->second.size;
      release_pooled(address);
      return CUDA_SUCCESS;
    }
    if (const CUresult fault = synchronize(nullptr); fault != CUDA_SUCCESS || address == 0) return fault;
    const auto found = state().blocks.find(address);
    if (found == state().blocks.end() || std::count(kinds.begin(), kinds.end(), found->second.kind) == 0)
      return CUDA_ERROR_INVALID_VALUE;
    if (found->second.kind != Kind::registered) mprotect(found->second.contents, found->second.size, PROT_NONE);
    state().blocks.erase(found);
    return CUDA_SUCCESS;
  });
}

char* operand(CUdeviceptr address, size_t bytes, bool on_device) {
  const Block* block = nullptr;
  char* contents = contents_of(address, bytes, &block);
  return block != nullptr || on_device ? contents : reinterpret_cast<char*>(address);
}

CUresult copy(const char* name, CUdeviceptr to, bool to_device, CUdeviceptr from, bool from_device, size_t bytes) {
  return api(name, Needs::context, [&] {
    if (const CUresult fault = synchronize(CU_STREAM_LEGACY); fault != CUDA_SUCCESS) return fault;
    char* destination = operand(to, bytes, to_device);
    const char* source = operand(from, bytes, from_device);
    if (destination == nullptr || source == nullptr)
      return refuse(CUDA_ERROR_INVALID_VALUE, "Copy is larger than memobj size");
    std::memmove(destination, source, bytes);
    return CUDA_SUCCESS;
  });
}

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace
}  // namespace simulator

using namespace simulator;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) { return allocate_now(__func__, address, bytes, Kind::device); }

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned /*flags*/) {
  return allocate_now(__func__, address, bytes, Kind::managed);
}

CUresult cuMemPrefetchAsync(CUdeviceptr /*address*/, size_t /*bytes*/, CUmemLocation location, unsigned /*flags*/,
                            CUstream stream) {
  return api(__func__, Needs::context, [&] {
    const bool exists = static_cast<size_t>(location.id) < state().visible.size();
    return exists ? enqueue(stream, [](CUstream) {}) : CUDA_ERROR_INVALID_DEVICE;
  });
}

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return allocate_now(__func__, reinterpret_cast<CUdeviceptr*>(pointer), bytes, Kind::pinned);
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t rows, unsigned /*element*/) {
  *pitch = (width + 511) / 512 * 512;
  return allocate_now(__func__, address, *pitch * rows, Kind::device);
}

CUresult cuMemHostRegister(void* pointer, size_t bytes, unsigned /*flags*/) {
  return api(__func__, Needs::context, [&] {
    if (state().blocks.contains(address_of(pointer))) return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    const CUresult capturing = refuse_during_capture();
    if (capturing == CUDA_SUCCESS)
      state().blocks[address_of(pointer)] = {bytes, Kind::registered, current->device, static_cast<char*>(pointer)};
    return capturing;
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned /*flags*/) {
  *address = address_of(pointer);
  return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t /*alignment*/, CUdeviceptr /*at*/,
                             unsigned long long /*flags*/) {
  *address = address_of(map(bytes, PROT_NONE));
  return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes, const CUmemAllocationProp* /*place*/,
                     unsigned long long /*flags*/) {
  return api(__func__, Needs::context, [&] { return allocate(handle, bytes, Kind::device); });
}

CUresult cuMemMap(CUdeviceptr address, size_t /*bytes*/, size_t /*offset*/, CUmemGenericAllocationHandle handle,
                  unsigned long long /*flags*/) {
  return api(__func__, Needs::context, [&] {
    state().blocks[address] = state().blocks.extract(handle).mapped();
    return CUDA_SUCCESS;
  });
}

// It does not wait for the GPU.
CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  return api(__func__, Needs::context, [&] {
    state().unmapped[address] = bytes;
    return state().blocks.erase(address) != 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuMemFree(CUdeviceptr address) { return release(__func__, address, {Kind::device, Kind::managed}); }
CUresult cuMemFreeHost(void* pointer) { return release(__func__, address_of(pointer), {Kind::pinned}); }

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* bytes, CUdeviceptr address) {
  return api(__func__, Needs::context, [&] {
    const Block* block = nullptr;
    const char* contents = contents_of(address, 1, &block);
    if (contents == nullptr) return CUDA_ERROR_NOT_FOUND;
    *base = address - (contents - block->contents);
    *bytes = block->size;
    return CUDA_SUCCESS;
  });
}

CUresult cuPointerSetAttribute(const void* /*value*/, CUpointer_attribute /*attribute*/, CUdeviceptr address) {
  return api(__func__, Needs::context, [&] {
    std::prev(state().blocks.upper_bound(address))->second.copies_wait = true;
    return CUDA_SUCCESS;
  });
}

// The runtime gets a __managed__ variable's memory through a private table.
CUresult simulatorManagedVariable(CUdeviceptr* address, size_t bytes) {
  return allocate_now(__func__, address, bytes, Kind::managed);
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  // These are answered after a fault too.
  if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE || attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS) {
    const std::lock_guard lock(state().mutex);
    const Block* block = nullptr;
    if (contents_of(address, 1, &block) == nullptr) return CUDA_ERROR_INVALID_VALUE;
    *static_cast<unsigned*>(value) = attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE
                                         ? unsigned{CU_MEMORYTYPE_DEVICE}
                                         : static_cast<unsigned>(block->copies_wait);
    return CUDA_SUCCESS;
  }
  CUdeviceptr base = 0;
  size_t bytes = 0;
  const CUresult result = cuMemGetAddressRange(&base, &bytes, address);
  *static_cast<uint64_t*>(value) = attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE ? bytes : base;
  return result;
}

// A handle names the whole block, and opening it takes a snapshot of the exporter's.
CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  const Block* block = nullptr;
  contents_of(address, 1, &block);
  const Export exported{getpid(), {block->contents, block->size}};
  *handle = {};
  std::memcpy(handle->reserved, &exported, sizeof exported);
  return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned /*flags*/) {
  Export exported{};
  std::memcpy(&exported, handle.reserved, sizeof exported);
  return api(__func__, Needs::context, [&] {
    if (exported.owner <= 0) return CUDA_ERROR_INVALID_VALUE;
    allocate(address, exported.contents.iov_len, Kind::device);
    const iovec local{contents_of(*address, 1), exported.contents.iov_len};
    return process_vm_readv(exported.owner, &local, 1, &exported.contents, 1, 0) > 0 ? CUDA_SUCCESS
                                                                                     : CUDA_ERROR_MAP_FAILED;
  });
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) { return release(__func__, address, {Kind::device}); }

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return api(__func__, Needs::context, [&] {
    *free = free_memory(current->device);
    *total = current_model().mebibytes << 20;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return copy(__func__, to, false, from, false, bytes);
}
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return copy(__func__, to, true, from, true, bytes);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return copy(__func__, to, true, address_of(from), false, bytes);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return copy(__func__, address_of(to), false, from, true, bytes);
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* shape) {
  const size_t span = (shape->Height - 1) * shape->dstPitch + shape->WidthInBytes;
  return api(__func__, Needs::context,
             [&] { return contents_of(shape->dstDevice, span) != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; });
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t bytes) {
  return api(__func__, Needs::context, [&] {
    char* contents = contents_of(address, bytes);
    if (contents == nullptr) return refuse(CUDA_ERROR_INVALID_VALUE, "Memset extends beyond allocation range");
    return enqueue(CU_STREAM_LEGACY, [=](CUstream) { std::memset(contents, value, bytes); });
  });
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
