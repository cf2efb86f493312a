#include "harness/scenario_suite.h"

namespace harness {
namespace {

constexpr const char* kBlock = "launch/block-limit";
constexpr const char* kZero = "launch/zero-extent";
constexpr const char* kOutOfMemory = "memory/out-of-memory";
const Environment kCuptiOn{{"CUDAGUARD_CUPTI", "on"}};

SCENARIO_CASES(
    Lost, {"read_twice", {kBlock, "lost/consumed"}, {"cleared at", "!now pending"}, {}, "", {kBlock}},
    {"read_twice", {kBlock, "lost/consumed"}, {"cudaLaunchKernel("}, kCuptiOn, "cupti", {kBlock}},
    {"read_twice", {kBlock, "lost/consumed"}, {"!now pending"}, {{"CUDAGUARD_MODE", "full"}}, "full", {kBlock}},
    {"read_again_after_clean_up", {kBlock, "lost/consumed"}, {}, {}, "", {kBlock}},
    {"stale_launch_error", {kZero, "lost/stale"}, {"the cudaLaunchKernel since then succeeded"}, {}, "", {kZero}},
    {"stale_launch_error", {kZero, "lost/stale"}, {}, kCuptiOn, "cupti", {kZero}},
    {"stale_handled_error", {kOutOfMemory, "lost/stale"}, {"cudaErrorMemoryAllocation"}, {}, "", {kOutOfMemory}},
    {"cleared_twice_on_purpose", {kZero}, {}, {}, "", {kZero}});

TEST(Lost, AStrippedStaticRuntimeIsFollowedToo) {
  SIMULATOR_ONLY();
  run({"strip", program("no_error_sm30", Runtime::linked_in), "-o", "stripped"});
  EXPECT_THAT(run_harmlessly({"./stripped"}).rules(), testing::ElementsAre("arch/no-code", "lost/consumed"));
  EXPECT_THAT(run_harmlessly({"./stripped"}, {{"CUDAGUARD_CUPTI", "off"}}).err, HasSubstr("the error is now pending"));
}

TEST(Lost, WithoutCuptiTheStaticRuntimesReportSaysThatTheErrorIsPending) {
  const Outcome outcome =
      run_harmlessly({program("scenarios", Runtime::linked_in), "read_twice"}, {{"CUDAGUARD_CUPTI", "off"}});
  EXPECT_THAT(outcome.rules(), testing::ElementsAre(kBlock));
  EXPECT_THAT(outcome.err, HasSubstr("the error is now pending, and the first cudaGetLastError clears it"));
}

}  // namespace
}  // namespace harness
