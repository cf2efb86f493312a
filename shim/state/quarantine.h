#pragma once

// Blocks that the program has freed and the driver has not yet been told of, so that a write to them can be seen.
#include "evidence/allocation.h"
#include "state/stream_record.h"

namespace cudaguard {

struct Quarantined {
  Allocation allocation;
  bool in_stream_order = false;
  std::shared_ptr<StreamRecord> stream{};  // that it was freed on, if any
  Sequence freed = 0;
  bool is_unwanted = false;                 // it leaves as soon as it can
  bool is_filled = false;                   // with the pattern of freed memory
  const StreamRecord* filled_on = nullptr;  // the fill is queued there

  [[nodiscard]] bool is_past_use() const { return !stream || stream->is_retired(freed); }
};

// Each context has two quarantines of this size: one for stream-ordered frees, and one for those that wait.
constexpr uint64_t kQuarantineBytes = 256 << 20;
constexpr size_t kQuarantineBlocks = 1024;

void quarantine(const Quarantined& block);

// The unwanted blocks, and the oldest if they no longer fit.
std::vector<Quarantined> take_overflow(CUcontext context, bool in_stream_order);
std::vector<Quarantined> take_quarantine(CUcontext context, bool in_stream_order);
// Bare, the driver unmaps a block with pages of its own, and a use of it faults. The quarantine must not hide that.
bool would_be_unmapped(const Allocation& block);
std::vector<Quarantined> take_block(const Quarantined& block);

std::vector<Quarantined> quarantined_blocks(CUcontext context);

// Its red zones count as part of it.
std::optional<Quarantined> quarantined_at(uintptr_t address);
uint64_t quarantined_bytes(int device);

// `stream` is null once the fill has run.
void record_freed_fill(const Allocation& allocation, const StreamRecord* stream);

}  // namespace cudaguard
