// PyTorch's pool of pinned host memory. It tells nobody of a free, so each tensor gets a deleter of ours.
#include <unordered_map>

#include "frameworks/pools/adapters.h"
#include "frameworks/pools/announce.h"
#include "frameworks/pools/c10.h"
#include "state/pools.h"
#include "support/address.h"

namespace cudaguard {
namespace {

struct Outstanding {
  std::unordered_map<void*, uintptr_t> by_context;
};

C10DataPointer (*real_allocate)(void*, size_t) = nullptr;
constinit std::atomic<void (*)(void*)> pools_deleter{nullptr};

void release(void* context) {
  // A forked child has no record of its parent's tensors.
  if (const auto tensor = Locked<Outstanding>()->by_context.extract(context)) announce_tensor_free(tensor.mapped());
  pools_deleter.load()(context);
}

C10DataPointer allocate_pinned(void* self, size_t size) {
  C10DataPointer tensor = real_allocate(self, size);
  void (*known)(void*) = nullptr;
  if (tensor.context == nullptr) return tensor;
  if (!pools_deleter.compare_exchange_strong(known, tensor.deleter) && known != tensor.deleter) return tensor;
  Locked<Outstanding>()->by_context[tensor.context] = address_of(tensor.data);
  tensor.deleter = release;
  announce_tensor({.address = address_of(tensor.data), .size = size, .is_pinned = true});
  return tensor;
}

void* host_allocator(const DynamicTables& cuda, const DynamicTables& cpu) {
  if (const uintptr_t since_2_8 = cpu.definition_of("_ZN2at16getHostAllocatorEN3c1010DeviceTypeE"))
    return reinterpret_cast<void* (*)(int8_t)>(since_2_8)(kC10Cuda);
  const uintptr_t before = cuda.definition_of("_ZN2at4cuda23getCachingHostAllocatorEv");
  return before != 0 ? reinterpret_cast<void* (*)()>(before)() : nullptr;
}

}  // namespace

bool follow_pytorch_pinned(std::span<const DynamicTables> objects) {
  constexpr size_t kAllocateSlot = 2;  // of c10::Allocator, after its two destructors
  const DynamicTables* cuda = library_named(objects, "libtorch_cuda.so");
  const DynamicTables* cpu = library_named(objects, "libtorch_cpu.so");
  if (cuda == nullptr || cpu == nullptr || !is_pool_followed("PyTorch")) return false;
  void* allocator = host_allocator(*cuda, *cpu);
  uintptr_t* table = allocator != nullptr ? *static_cast<uintptr_t**>(allocator) : nullptr;
  if (table == nullptr || !cuda->holds(table)) return false;
  real_allocate = reinterpret_cast<decltype(real_allocate)>(table[kAllocateSlot]);
  cuda->overwrite(&table[kAllocateSlot], address_of(allocate_pinned));
  return true;
}

}  // namespace cudaguard
