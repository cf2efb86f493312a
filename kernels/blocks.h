// What the host and the patches of blocks.cu share: which blocks of a launch are logged, and their logs.
#pragma once

#include "access.h"

namespace cudaguard {

// Those up to `bulk_copy` touch shared memory.
enum class Action : uint8_t {
  read,
  write,
  atomic,
  matrix_read,  // ldmatrix and stmatrix, which the lanes of a warp make together
  matrix_write,
  async_copy,
  bulk_copy,
  global_read,
  global_write,
  global_atomic,
  barrier,
  barrier_arrival,  // bar.arrive, which does not wait
  warp_barrier,
  commit_copies,
  await_copies,
  mbarrier_arrival,
  mbarrier_wait,
  mbarrier_takes_copies,
  unmodelled,
};

// A thread is about to do this.
struct LoggedEvent {
  uint64_t address;  // or a barrier's number
  uint32_t instruction;
  uint16_t thread;
  Action action;
  uint8_t bytes;
  // A write: its value. A read: a mask of the bytes that are used. A copy: its source less its destination, and then,
  // for a bulk copy, its bytes and its mbarrier. A barrier: its threads, or zero for all. A warp's barrier: its mask.
  // A wait for copies: the groups that may stay under way.
  uint32_t words[4];
};

constexpr uint32_t kWarpThreads = 32;
constexpr uint32_t kLoggedBlocks = 3;
constexpr uint32_t kLogCapacity = 1 << 18;  // the kernels of a graph share it

// All zeros if the launch is not checked.
struct BlockJob {
  // These two are in pinned memory, which needs no copy, and can still be read once the kernel has faulted.
  LoggedEvent* logs;  // one after another
  AccessSample* past_shared;
  uint32_t capacity;               // of each log
  uint64_t blocks[kLoggedBlocks];  // one more than the place in the grid, or zero for none
  uint32_t shared_end;
  uint32_t logs_global;
  uint32_t lengths[kLoggedBlocks];  // may pass the capacity
  uint32_t past_shared_claim;
  uint32_t past_shared_is_noted;
};

// The job of the accesses has no fixed end, so this one lies before it.
constexpr uint32_t kBlockJobOffset = 256;
static_assert(sizeof(BlockJob) <= kBlockJobOffset);

}  // namespace cudaguard
