#include "support/lifetime.h"

#include <gmock/gmock.h>

#include "gpu/driver.h"

namespace cudaguard {
namespace {

struct Outer {
  static constexpr LockRank kRank = LockRank::ordering;
  int count = 0;
};
struct Inner {
  int count = 0;
};

RESET_BY_FORK int flag = 0;

TEST(Slots, HoldOneValueOfEachTypeForEachRecord) {
  const Slots one;
  const Slots other;
  Locked<Outer>(one)->count = 1;
  Locked<Inner>(one)->count = 2;
  EXPECT_EQ(Locked<Outer>(one)->count, 1);
  EXPECT_EQ(Locked<Inner>(one)->count, 2);
  EXPECT_EQ(Locked<Outer>(other)->count, 0);
}

TEST(Fork, ResetsEveryKindOfState) {
  flag = Locked<Inner>()->count = per_thread<Inner>().count = 1;
  ForkAction::run_all();
  EXPECT_EQ(flag + Locked<Inner>()->count + per_thread<Inner>().count, 0);
}

#ifdef CUDAGUARD_CHECK_LOCKS
template <class First, class Second>
void take_both() {
  const Locked<First> first;
  const Locked<Second> second;
}

TEST(LockRanks, AreCheckedInThisBuild) {
  take_both<Outer, Inner>();
  EXPECT_DEATH((take_both<Inner, Outer>()), "out of order");
  EXPECT_DEATH((Locked<Outer>(), driver_version()), "CUDA is called");
}
#endif

}  // namespace
}  // namespace cudaguard
