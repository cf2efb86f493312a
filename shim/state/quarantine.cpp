#include "state/quarantine.h"

#include <deque>
#include <map>

#include "evidence/padding.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

uintptr_t real_end(const Allocation& allocation) { return allocation.end() + allocation.tail; }

struct Queue {
  std::deque<uintptr_t> ends;  // in the order of leaving
  uint64_t bytes = 0;
};

struct Quarantine {
  std::map<uintptr_t, Quarantined> by_end;
  std::map<std::pair<CUcontext, bool>, Queue> queues;

  template <class IsDue>
  std::vector<Quarantined> take_while(Queue& queue, const IsDue& is_due) {
    std::vector<Quarantined> taken;
    for (; !queue.ends.empty() && is_due(by_end.at(queue.ends.front())); queue.ends.pop_front()) {
      taken.push_back(std::move(by_end.extract(queue.ends.front()).mapped()));
      queue.bytes -= taken.back().allocation.size;
    }
    return taken;
  }
};

}  // namespace

void quarantine(const Quarantined& block) {
  const Locked<Quarantine> held;
  const uintptr_t end = real_end(block.allocation);
  Queue& queue = held->queues[{block.allocation.context, block.in_stream_order}];
  if (!held->by_end.emplace(end, block).second) return;
  queue.ends.insert(block.is_unwanted ? queue.ends.begin() : queue.ends.end(), end);
  queue.bytes += block.allocation.size;
}

std::vector<Quarantined> take_overflow(CUcontext context, bool in_stream_order) {
  const Locked<Quarantine> held;
  Queue& queue = held->queues[{context, in_stream_order}];
  return held->take_while(queue, [&](const Quarantined& oldest) {
    return oldest.is_unwanted || queue.bytes > kQuarantineBytes || queue.ends.size() > kQuarantineBlocks;
  });
}

std::vector<Quarantined> take_quarantine(CUcontext context, bool in_stream_order) {
  const Locked<Quarantine> held;
  return held->take_while(held->queues[{context, in_stream_order}], [](const Quarantined&) { return true; });
}

bool would_be_unmapped(const Allocation& block) { return block.kind == MemoryKind::device && block.size > 1 << 20; }

std::vector<Quarantined> take_block(const Quarantined& block) {
  const Locked<Quarantine> held;
  Queue& queue = held->queues[{block.allocation.context, block.in_stream_order}];
  if (std::erase(queue.ends, real_end(block.allocation)) == 0) return {};
  queue.bytes -= block.allocation.size;
  return {std::move(held->by_end.extract(real_end(block.allocation)).mapped())};
}

std::vector<Quarantined> quarantined_blocks(CUcontext context) {
  std::vector<Quarantined> blocks;
  const Locked<Quarantine> held;
  for (const auto& [end, block] : held->by_end) {
    if (block.allocation.context == context) blocks.push_back(block);
  }
  return blocks;
}

std::optional<Quarantined> quarantined_at(uintptr_t address) {
  const Locked<Quarantine> held;
  const auto found = held->by_end.upper_bound(address);
  const bool inside = found != held->by_end.end() && address >= found->second.allocation.real_address();
  return inside ? std::optional(found->second) : std::nullopt;
}

uint64_t quarantined_bytes(int device) {
  uint64_t bytes = 0;
  const Locked<Quarantine> held;
  for (const auto& [end, block] : held->by_end) {
    if (block.allocation.device == device)
      bytes += block.allocation.size + cost_of_padding(block.allocation.kind, block.allocation.size);
  }
  return bytes;
}

void record_freed_fill(const Allocation& allocation, const StreamRecord* stream) {
  const Locked<Quarantine> held;
  const auto found = held->by_end.find(real_end(allocation));
  if (found == held->by_end.end() || found->second.allocation.allocated != allocation.allocated) return;
  found->second.filled_on = stream;
  found->second.is_filled = stream == nullptr;
}

}  // namespace cudaguard
