// What a patch does with one event of a block. `Memory` supplies the atomic operations and the thread's place, so that
// this also runs on the host.
#pragma once

#include "access_probe.h"
#include "blocks.h"

namespace cudaguard {

template <class Memory>
class BlockProbe {
 public:
  // `data` is what the Sanitizer API gives: a write's value, or a read's mask or null.
  CUDAGUARD_ON_GPU static void note_shared(BlockJob& job, uint64_t pc, uint32_t address, uint32_t bytes, Action action,
                                           const void* data) {
    check_bounds(job, pc, offset_in_block(address), bytes, action);
    if (LoggedEvent* place = next_place(job)) log_access(*place, pc, offset_in_block(address), bytes, action, data);
  }

  CUDAGUARD_ON_GPU static void note_global(BlockJob& job, uint64_t pc, uint64_t address, uint32_t bytes, Action action,
                                           const void* data) {
    if (job.logs_global == 0) return;
    if (LoggedEvent* place = next_place(job)) log_access(*place, pc, address, bytes, action, data);
  }

  CUDAGUARD_ON_GPU static void note_copy(BlockJob& job, uint64_t pc, Action action, uint64_t source,
                                         uint32_t destination, uint32_t bytes, uint32_t barrier) {
    destination = offset_in_block(destination);
    check_bounds(job, pc, destination, bytes, action);
    LoggedEvent* place = next_place(job);
    if (place == nullptr) return;
    const uint64_t distance = source == 0 ? 0 : source - destination;
    *place = {
        destination,
        instruction_id(pc),
        Memory::thread_in_block(),
        action,
        static_cast<uint8_t>(bytes),
        {static_cast<uint32_t>(distance), static_cast<uint32_t>(distance >> 32), bytes, offset_in_block(barrier)}};
  }

  CUDAGUARD_ON_GPU static void note_order(BlockJob& job, uint64_t pc, Action action, uint32_t object = 0,
                                          uint32_t number = 0) {
    if (LoggedEvent* place = next_place(job))
      *place = {offset_in_block(object), instruction_id(pc), Memory::thread_in_block(), action, 0, {number}};
  }

 private:
  static constexpr uint32_t kWidestAccess = 16;

  // The bits above name a block of the cluster.
  CUDAGUARD_ON_GPU static uint32_t offset_in_block(uint32_t address) { return address & 0xFFFFFF; }

  // Null if this block is not logged, or its log is full.
  CUDAGUARD_ON_GPU static LoggedEvent* next_place(BlockJob& job) {
    const uint64_t block = Memory::block_in_grid() + 1;
    for (uint32_t log = 0; log < kLoggedBlocks; log++) {
      if (job.blocks[log] != block || Memory::latest(job.lengths[log]) > job.capacity) continue;
      const uint32_t place = Memory::take_number(job.lengths[log]);
      return place < job.capacity ? &job.logs[log * job.capacity + place] : nullptr;
    }
    return nullptr;
  }

  CUDAGUARD_SELDOM_ON_GPU static void log_access(LoggedEvent& place, uint64_t pc, uint64_t address, uint32_t bytes,
                                                 Action action, const void* data) {
    LoggedEvent event{address, instruction_id(pc), Memory::thread_in_block(), action, 0, {}};
    event.bytes = static_cast<uint8_t>(bytes);
    if (action == Action::write || action == Action::global_write) {
      for (uint32_t byte = 0; data != nullptr && byte < bytes && byte < kWidestAccess; byte++)
        event.words[byte / 4] |= uint32_t{static_cast<const uint8_t*>(data)[byte]} << byte % 4 * 8;
    } else {
      event.words[0] = data != nullptr ? *static_cast<const uint32_t*>(data) : ~0U;
    }
    place = event;
  }

  CUDAGUARD_ON_GPU static void check_bounds(BlockJob& job, uint64_t pc, uint32_t address, uint32_t bytes,
                                            Action action) {
    // The compiler widens a read within its alignment.
    const bool is_read = action == Action::read || action == Action::matrix_read;
    if (job.past_shared != nullptr && address + (is_read ? 1 : bytes) > job.shared_end) {
      const AccessKind other = action == Action::atomic ? AccessKind::atomic : AccessKind::write;
      note_past_shared(job, {address, instruction_id(pc), {}, {}, bytes, is_read ? AccessKind::read : other});
    }
  }

  // The access may end the kernel, so the others let the first finish its note.
  CUDAGUARD_SELDOM_ON_GPU static void note_past_shared(BlockJob& job, AccessSample access) {
    constexpr uint32_t kMostTries = 4096;
    if (Memory::latest(job.past_shared_claim) == 0 && Memory::swap_if(job.past_shared_claim, 0U, 1U) == 0) {
      Memory::add_position(access);
      *job.past_shared = access;
      Memory::publish_to_host();
      Memory::set_bits(job.past_shared_is_noted, 1);
    }
    for (uint32_t tries = 0; tries < kMostTries && Memory::latest(job.past_shared_is_noted) == 0;) tries++;
  }
};

}  // namespace cudaguard
