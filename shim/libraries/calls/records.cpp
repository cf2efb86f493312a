#include "libraries/calls/records.h"

#include <map>

#include "support/address.h"
#include "support/brief_lock.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

// About as many launches as can be queued when one faults.
constexpr size_t kCallsKept = 2048;
constexpr size_t kMostDestroyedHandles = 1024;

struct RecentCalls {
  std::vector<RawLibraryCall> ring;
  size_t count = 0;
};

using LockedCalls = Locked<RecentCalls, BriefLock>;

struct LibraryHandles {
  std::map<std::pair<Library, uint64_t>, LibraryHandle> all;
  size_t destroyed_since_sweep = 0;
};

// A cuFFT plan is an int, so the rest of its register is undefined.
std::pair<Library, uint64_t> key_of(Library library, uint64_t word) {
  return {library, library == Library::cufft ? static_cast<uint32_t>(word) : word};
}

}  // namespace

void record_library_call(const RawLibraryCall& call) {
  const LockedCalls recent;
  if (recent->ring.size() < kCallsKept) recent->ring.emplace_back();
  const RawLibraryCall& kept = recent->ring[recent->count++ % kCallsKept] = call;
  prefetch_for_writing(&kept + 1, sizeof kept);
}

std::vector<RawLibraryCall> recent_library_calls() {
  const LockedCalls recent;
  std::vector<RawLibraryCall> calls;
  for (size_t age = recent->ring.size(); age >= 1; age--)
    calls.push_back(recent->ring[(recent->count - age) % kCallsKept]);
  return calls;
}

void record_library_handle(Library library, uint64_t word, const LibraryHandle& handle) {
  const Locked<LibraryHandles> handles;
  if (handle.destroyed && ++handles->destroyed_since_sweep > kMostDestroyedHandles) {
    std::erase_if(handles->all, [](const auto& entry) { return entry.second.destroyed; });
    handles->destroyed_since_sweep = 0;
  }
  handles->all[key_of(library, word)] = handle;
}

std::optional<LibraryHandle> find_library_handle(Library library, uint64_t word) {
  const Locked<LibraryHandles> handles;
  const auto found = handles->all.find(key_of(library, word));
  return found != handles->all.end() ? std::optional(found->second) : std::nullopt;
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
