#include "checks/zones/spills.h"

#include <gtest/gtest.h>

namespace cudaguard {
namespace {

constexpr uint32_t kZone = 512;
constexpr uint64_t kLarge = 200 << 20;
constexpr Sequence kNow = 10;

Allocation buffer_at(uintptr_t address, uint64_t size) {
  return {.address = address, .size = size, .allocated = 1, .front = kZone, .tail = kZone};
}

Allocation above(const Allocation& other, uint64_t size, uint64_t gap = 0) {
  return buffer_at(other.end() + kZone + gap + kZone, size);
}

Damage whole_zone(const Allocation& buffer, uintptr_t begin) {
  return {buffer, {begin, kZone, Pattern::red_zone, ZoneAction::repair}, begin, begin + kZone - 1};
}
Damage front_of(const Allocation& buffer) { return whole_zone(buffer, buffer.real_address()); }
Damage tail_of(const Allocation& buffer) { return whole_zone(buffer, buffer.end()); }

struct Spill : testing::Test {
  Allocation low = buffer_at(uintptr_t{1} << 40, 400);
  Allocation large = above(low, kLarge);
  Allocation high = above(large, 400);
  Spills spills;

  bool follows(const Damage& damage) { return spills.take_as_consequence(damage, kNow); }
};

TEST_F(Spill, GoesUpThroughALargeNeighbour) {
  EXPECT_FALSE(follows(tail_of(low)));
  EXPECT_TRUE(follows(tail_of(large)));
  EXPECT_TRUE(follows(front_of(large)));
  EXPECT_TRUE(follows(front_of(high)));
}

TEST_F(Spill, GoesDownThroughALargeNeighbour) {
  EXPECT_FALSE(follows(front_of(high)));
  EXPECT_TRUE(follows(front_of(large)));
  EXPECT_TRUE(follows(tail_of(large)));
  EXPECT_TRUE(follows(tail_of(low)));
}

TEST_F(Spill, DoesNotExplainDamageBehindItOrFarAhead) {
  EXPECT_FALSE(follows(tail_of(high)));
  EXPECT_FALSE(follows(front_of(low)));
  EXPECT_FALSE(follows(tail_of(above(high, 400, kLarge))));
}

TEST_F(Spill, DoesNotExplainARepairedZoneOrANewerBuffer) {
  EXPECT_FALSE(follows(tail_of(low)));
  EXPECT_TRUE(follows(tail_of(large)));
  EXPECT_FALSE(follows(tail_of(large)));
  high.allocated = kNow + 1;
  EXPECT_FALSE(follows(tail_of(high)));
}

TEST_F(Spill, NeedsAnOverrunThatLeftItsZone) {
  Damage short_overrun = tail_of(low);
  short_overrun.last = short_overrun.first + 3;
  EXPECT_FALSE(follows(short_overrun));
  EXPECT_FALSE(follows(tail_of(large)));
}

}  // namespace
}  // namespace cudaguard
