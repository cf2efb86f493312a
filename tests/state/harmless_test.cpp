// Deep mode beside programs that leave it no safe moment.
#include "harness/scenario_suite.h"

namespace harness {
namespace {

const Environment kDeepMode{{"CUDAGUARD_MODE", "deep"}};

SCENARIO_CASES(
    Harmless, {"allocates_beside_resident_kernel", {}, {}, kDeepMode},
    {"allocates_behind_resident_kernel", {"deep/out-of-bounds"}, {"`store_at` wrote"}, kDeepMode},
    {"allocates_beside_value_wait", {"deep/out-of-bounds"}, {}, kDeepMode},
    {"streams_meet", {}, {}, {{"CUDAGUARD_MODE", "deep"}, {"CUDA_DEVICE_MAX_CONNECTIONS", "1"}}},
    {"streams_meet", {}, {}, {{"CUDAGUARD_HANG_SECONDS", "9"}, {"CUDA_DEVICE_MAX_CONNECTIONS", "1"}}, "hang"},
    {"allocates_on_a_full_gpu", {}, {}, kDeepMode}, {"pool_out_of_reach", {}, {}, kDeepMode},
    {"pool_out_of_reach", {}, {}, {{"CUDAGUARD_MODE", "deep"}, {"SIM_GPUS", "h100,h100"}}, "other_gpu"},
    {"threads_begin_at_once", {}, {}, {{"CUDAGUARD_MODE", "full"}}}, {"many_short_pools", {}, {}, kDeepMode},
    {"frees_beside_capture", {}, {}, kDeepMode}, {"stream_ends_during_exit", {}, {}, kDeepMode},
    {"stream_ends_during_exit", {}, {}, {{"CUDAGUARD_MODE", "deep"}, {"SIM_FRESH_HANDLES", "1"}}, "fresh"});

TEST(Harmless, TheResidentKernelsAreLetGoInTime) {
  for (const char* scenario : {"allocates_beside_resident_kernel", "streams_meet", "allocates_on_a_full_gpu"})
    EXPECT_THAT(run_preloaded({program("scenarios"), scenario}, kDeepMode).out, HasSubstr("gave up 0\n")) << scenario;
}

// The simulator runs a host function at once, so there it cannot wait for the caller.
TEST(Harmless, NoModeWaitsForAStreamThatWaitsForTheHost) {
  Command scenarios{"allocates_beside_value_wait", "allocates_beside_green_value_wait"};
  if (on_gpu()) scenarios.emplace_back("allocates_beside_host_function");
  for (const std::string& scenario : scenarios) {
    for (const char* mode : {"trace", "deep", "full"}) {
      const Outcome outcome = run_preloaded({program("scenarios"), scenario, "near"}, {{"CUDAGUARD_MODE", mode}});
      EXPECT_THAT(outcome.out, HasSubstr("gave up 0\n")) << scenario << " " << mode;
      EXPECT_EQ(outcome.err, "") << scenario << " " << mode;
    }
  }
}

}  // namespace
}  // namespace harness
