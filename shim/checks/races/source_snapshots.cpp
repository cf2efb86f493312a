#include "checks/races/source_snapshots.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "support/lifetime.h"

namespace cudaguard {
namespace {

constexpr uint64_t kMostBytes = 256;
constexpr size_t kMostSnapshots = 64;
constexpr size_t kMostDestinations = 1 << 16;

struct Snapshot {
  RaceSide copy;
  Tick tick;
  std::string bytes;
};

struct Snapshots {
  static constexpr LockRank kRank = LockRank::snapshots;
  std::deque<Snapshot> open;
  std::unordered_map<uintptr_t, Sequence> destinations;  // the last buffer at each address that the GPU may write
};

RESET_BY_FORK std::atomic<bool> any_snapshot{false};

const char* source_of(const RaceSide& copy) { return reinterpret_cast<const char*>(copy.use.addresses.begin); }

template <class Test>
std::vector<HostRace> end_if(Snapshots& all, const Test& is_over) {
  std::vector<HostRace> races;
  std::erase_if(all.open, [&](const Snapshot& each) {
    if (!is_over(each)) return false;
    const size_t same =
        std::mismatch(each.bytes.begin(), each.bytes.end(), source_of(each.copy)).first - each.bytes.begin();
    if (same != each.bytes.size()) races.push_back({each.copy, each.copy.use.addresses.begin + same});
    return true;
  });
  any_snapshot = !all.open.empty();
  return races;
}

}  // namespace

// Registered memory is left out, since another process may share it.
std::vector<HostRace> take_snapshot(const RaceSide& copy, Tick tick) {
  const MemoryUse& use = copy.use;
  const Locked<Snapshots> all;
  const auto written = all->destinations.find(use.buffer.address);
  if (use.buffer.kind == MemoryKind::registered || all->destinations.size() == kMostDestinations ||
      (written != all->destinations.end() && written->second == use.buffer.allocated)) {
    return {};
  }
  const std::optional<Tick> oldest =
      all->open.size() == kMostSnapshots ? std::optional(all->open[0].tick) : std::nullopt;
  std::vector<HostRace> races = end_if(*all, [&](const Snapshot& each) {
    return each.tick == oldest || each.copy.use.addresses.overlaps(use.addresses);
  });
  all->open.push_back({copy, tick, {source_of(copy), std::min(use.addresses.end - use.addresses.begin, kMostBytes)}});
  any_snapshot = true;
  return races;
}

std::vector<HostRace> end_snapshots(const std::function<bool(Tick tick)>& is_over) {
  if (!any_snapshot.load(std::memory_order_relaxed)) return {};
  return end_if(*Locked<Snapshots>(), [&](const Snapshot& each) { return is_over(each.tick); });
}

void note_gpu_may_write(const Allocation& pinned) {
  if (const Locked<Snapshots> all; all->destinations.size() < kMostDestinations)
    all->destinations[pinned.address] = pinned.allocated;
  drop_snapshots_in({pinned.address, pinned.end()});
}

void drop_snapshots_in(ByteRange addresses) {
  if (!any_snapshot.load(std::memory_order_relaxed)) return;
  std::erase_if(Locked<Snapshots>()->open,
                [&](const Snapshot& each) { return each.copy.use.addresses.overlaps(addresses); });
}

}  // namespace cudaguard
