// Stream-ordered memory. Its calls never wait, and a destroyed pool lasts as long as its last block.
#include "simulator/driver/state.h"

namespace simulator {
namespace {

constexpr size_t kPoolReserve = 32 << 20;

CUmemoryPool default_pool(int device) {
  static auto pools = [] {
    std::array<CUmemPoolHandle_st, 8> all{};
    for (int number = 0; CUmemPoolHandle_st & pool : all) pool.device = number++;
    return all;
  }();
  return &pools.at(device);
}

void release_if_unused(CUmemoryPool pool) {
  if (pool->is_destroyed && pool->blocks == 0) state().blocks.erase(pool->reserve);
}

CUresult allocate_from(const char* name, CUdeviceptr* address, size_t bytes, CUmemoryPool pool) {
  return api(name, Needs::context, [&] {
    if (pool == nullptr) pool = default_pool(current->device);
    if (pool->limit != 0 && pool->used + bytes > pool->limit) return CUDA_ERROR_OUT_OF_MEMORY;
    const CUresult result = allocate(address, bytes, pool->device < 0 ? Kind::host_pool : Kind::device);
    if (result != CUDA_SUCCESS) return result;
    state().blocks[*address].pool = pool;
    state().blocks[*address].device = pool->device;
    pool->blocks++;
    pool->most_used = std::max(pool->most_used, pool->used += bytes);
    return result;
  });
}

}  // namespace

void release_pooled(CUdeviceptr address) {
  const Block block = state().blocks.extract(address).mapped();
  if (block.pool == nullptr) return;
  block.pool->blocks--;
  release_if_unused(block.pool);
}

}  // namespace simulator

using namespace simulator;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  *pool = default_pool(device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) { return cuDeviceGetDefaultMemPool(pool, device); }

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return api(__func__, Needs::context, [&] {
    const bool on_device = properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    *pool = new CUmemPoolHandle_st{on_device ? properties->location.id : -1};
    (*pool)->limit = properties->maxSize;
    return on_device ? allocate(&(*pool)->reserve, kPoolReserve, Kind::device) : CUDA_SUCCESS;
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return api(__func__, Needs::context, [&] {
    pool->is_destroyed = true;
    release_if_unused(pool);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return api(__func__, Needs::start, [&] {
    auto& answer = *static_cast<uint64_t*>(value) = 0;
    if (attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT) answer = pool->used;
    if (attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH) answer = pool->most_used;
    if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT && pool->blocks != 0) answer = kPoolReserve;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* /*value*/) {
  if (attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH) pool->most_used = pool->used;
  return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream /*stream*/) {
  return allocate_from(__func__, address, bytes, nullptr);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool pool, CUstream /*stream*/) {
  return allocate_from(__func__, address, bytes, pool);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return api(__func__, Needs::context, [&] {
    if (!state().blocks.contains(address)) return address == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    if (const Block& block = state().blocks[address]; block.pool != nullptr) block.pool->used -= block.size;
    return enqueue(stream, [address](CUstream) { release_pooled(address); });
  });
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
