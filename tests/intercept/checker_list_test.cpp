#include "checks/checker_list.h"

#include <gmock/gmock.h>

#include <stdexcept>

#include "state/own_faults.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct Steps {
  std::vector<std::string> taken;
};

struct Throws {
  static constexpr Checker kChecker = Checker::tracking;
  static void after(Steps& /*steps*/, Status /*status*/) { throw std::out_of_range("no such slot"); }
};

struct Releases {
  static constexpr Checker kChecker = Checker::tracking;
  static void after(Steps& steps, Status /*status*/) { steps.taken.emplace_back("released"); }
};

TEST(CheckerList, GoesOnAfterAnExceptionAndCountsIt) {
  ForkAction::run_all();
  active_checkers.add({Checker::tracking});
  Steps steps;
  CheckerList<Throws, Releases>::after(steps, {});
  EXPECT_THAT(steps.taken, testing::ElementsAre("released"));
  EXPECT_EQ(own_faults().count, 1);
  EXPECT_EQ(own_faults().first, "no such slot");
}

}  // namespace
}  // namespace cudaguard
