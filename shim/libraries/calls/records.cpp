#include "libraries/calls/records.h"

#include <map>

#include "record/shared_ring.h"
#include "record/threads.h"
#include "support/address.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

constexpr size_t kMostDestroyedHandles = 1024;

// It holds about as many as can be queued when one faults.
using RecentCalls = flight::SharedRing<flight::LibraryEntry, flight::kLibraryRing>;

struct LibraryHandles {
  std::map<std::pair<Library, uint64_t>, LibraryHandle> all;
  size_t destroyed_since_sweep = 0;
};

constinit std::atomic<uint64_t> handle_changes{1};

// Spares a product the registry's lock.
struct LatestHandle {
  std::pair<Library, uint64_t> key;
  uint64_t changes = 0;
  std::optional<LibraryHandle> handle;
};

// A cuFFT plan is an int, so the rest of its register is undefined.
std::pair<Library, uint64_t> key_of(Library library, uint64_t word) {
  return {library, library == Library::cufft ? static_cast<uint32_t>(word) : word};
}

}  // namespace

void record_library_call(const RawLibraryCall& call) {
  const flight::TableId name =
      flight::this_threads_record().id_of(call.function, [&] { return call.function->symbol; });
  auto& recent = process_local<RecentCalls>();
  recent.write(recent.take_ticket(), {name, number_of(call.device_mode_set_at), address_of(call.function), call.caller,
                                      call.began, call.ended, call.scalars_on_device ? 1U : 0U, 0, call.words});
}

std::vector<RawLibraryCall> recent_library_calls() {
  const auto& recent = process_local<RecentCalls>();
  std::vector<RawLibraryCall> calls;
  const uint64_t end = recent.tickets_taken();
  for (uint64_t ticket = end - std::min(end, RecentCalls::kCapacity); ticket < end; ticket++) {
    const std::optional<flight::LibraryEntry> entry = recent.read(ticket);
    if (!entry) continue;
    calls.push_back({.function = reinterpret_cast<const LibraryFunction*>(entry->function),
                     .caller = entry->caller,
                     .began = entry->began,
                     .ended = entry->ended,
                     .words = entry->words,
                     .device_mode_set_at = stack_numbered(entry->pointer_mode_stack),
                     .scalars_on_device = entry->scalars_on_device != 0});
  }
  return calls;
}

void record_library_handle(Library library, uint64_t word, const LibraryHandle& handle) {
  const Locked<LibraryHandles> handles;
  if (handle.destroyed && ++handles->destroyed_since_sweep > kMostDestroyedHandles) {
    std::erase_if(handles->all, [](const auto& entry) { return entry.second.destroyed; });
    handles->destroyed_since_sweep = 0;
  }
  handles->all[key_of(library, word)] = handle;
  handle_changes++;
}

std::optional<LibraryHandle> find_library_handle(Library library, uint64_t word) {
  auto& latest = per_thread<LatestHandle>();
  const auto key = key_of(library, word);
  if (latest.key != key || latest.changes != handle_changes) {
    const Locked<LibraryHandles> handles;
    const auto found = handles->all.find(key);
    latest = {key, handle_changes, found != handles->all.end() ? std::optional(found->second) : std::nullopt};
  }
  return latest.handle;
}

bool any_library_handle() { return !Locked<LibraryHandles>()->all.empty(); }

std::vector<HandlePile> handle_piles() {
  constexpr uint64_t kMany = 32;
  std::map<uintptr_t, HandlePile> by_creator;
  {
    const Locked<LibraryHandles> handles;
    for (const auto& [key, handle] : handles->all) {
      if (!handle.destroyed && handle.creator != 0)
        by_creator.try_emplace(handle.creator, HandlePile{handle}).first->second.count++;
    }
  }
  std::vector<HandlePile> piles;
  for (const auto& [creator, pile] : by_creator) {
    if (pile.count >= kMany) piles.push_back(pile);
  }
  return piles;
}

}  // namespace cudaguard
