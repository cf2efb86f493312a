#include "state/allocations.h"

#include <gtest/gtest.h>

#include "state/addresses.h"
#include "state/sequence.h"

namespace cudaguard {
namespace {

TEST(Allocations, AGraphsFreedBufferIsKnownAfterAnotherHasTakenPartOfItsPlace) {
  constexpr uintptr_t kStart = 0x7000'0000'0000;
  record_allocation({.address = kStart, .size = 1 << 28, .allocated = next_sequence()});
  const Sequence captured = next_sequence();
  record_free(kStart, 1, nullptr);
  record_allocation({.address = kStart + (1 << 21), .size = 1 << 21, .allocated = next_sequence()});
  LaunchMemory memory{{{kStart, describe_address(kStart)}}};
  add_frees_since_capture(memory, captured);
  EXPECT_EQ(memory.at(kStart).freed.value_or(Allocation{}).size, 1 << 28);

  record_allocation({.address = kStart, .size = 1 << 28, .allocated = next_sequence()});
  memory = {{{kStart, describe_address(kStart)}}};
  add_frees_since_capture(memory, captured);
  EXPECT_FALSE(memory.at(kStart).freed) << "the buffer is back";
}

}  // namespace
}  // namespace cudaguard
