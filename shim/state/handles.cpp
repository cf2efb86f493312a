#include "state/handles.h"

#include <array>
#include <unordered_map>

#include "gpu/driver.h"
#include "support/address.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct Handles {
  std::unordered_map<const void*, Handle> handles;
  std::unordered_map<CUcontext, int> devices;
  std::unordered_map<int, CUcontext> primaries;
};

// A destroyed handle is remembered until another takes its place here, which also bounds the registry.
struct Graveyard {
  std::array<std::atomic<const void*>, 4093> graves;
};

std::atomic<const void*>& grave_of(const void* pointer) {
  auto& graves = process_local<Graveyard>().graves;
  return graves.at(address_of(pointer) % graves.size());
}

void bury(Handles& registry, const void* pointer, const Stack* at, bool with_context) {
  const auto found = registry.handles.find(pointer);
  if (found == registry.handles.end() || found->second.destroyed) return;
  found->second.destroyed = true;
  found->second.destroyed_at = at;
  found->second.destroyed_with_context = with_context;
  registry.handles.erase(grave_of(pointer).exchange(pointer));
}

}  // namespace

void record_handle(const Handle& handle) {
  const Locked<Handles> registry;
  registry->handles[handle.pointer] = handle;
  if (grave_of(handle.pointer) == handle.pointer) grave_of(handle.pointer) = nullptr;
}

void record_handle_destroyed(const void* pointer, const Stack* at) { bury(*Locked<Handles>(), pointer, at, false); }

void record_handles_destroyed_with(CUcontext context, const Stack* at) {
  const Locked<Handles> registry;
  std::vector<const void*> doomed;
  for (const auto& [pointer, handle] : registry->handles) {
    if (handle.context == context) doomed.push_back(pointer);
  }
  for (const void* pointer : doomed) bury(*registry, pointer, at, true);
}

std::optional<Handle> find_handle(const void* pointer) {
  const Locked<Handles> registry;
  const auto found = registry->handles.find(pointer);
  return found != registry->handles.end() ? std::optional(found->second) : std::nullopt;
}

bool is_destroyed(const void* pointer) {
  if (pointer == nullptr || grave_of(pointer).load(std::memory_order_relaxed) != pointer) return false;
  return find_handle(pointer).value_or(Handle{}).destroyed;
}

void record_context(CUcontext context, int device, bool primary) {
  const Locked<Handles> registry;
  registry->devices[context] = device;
  if (primary) registry->primaries[device] = context;
}

CUcontext primary_context(int device) { return Locked<Handles>()->primaries[device]; }

bool was_seen_created(CUcontext context) { return Locked<Handles>()->devices.contains(context); }

int device_of(CUcontext context) {
  {
    const Locked<Handles> registry;
    if (const auto known = registry->devices.find(context); known != registry->devices.end()) return known->second;
  }
  if (context == nullptr) return -1;
  const InContext in(context);
  return current_context() == context ? current_device() : -1;
}

}  // namespace cudaguard
