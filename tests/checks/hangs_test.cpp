#include <csignal>

#include "harness/scenario_suite.h"

namespace harness {
namespace {

using testing::ElementsAre;

const Environment kImpatient{{"CUDAGUARD_HANG_SECONDS", "0.3"}};
constexpr const char* kOnlyTheSpin = "`spin_for` is still running after 0.3 s";

SCENARIO_CASES(Hang, {"idle_stream_beside_a_busy_one", {}, {}, kImpatient},
               {"stream_waits_for_a_stuck_one", {"fault/hang"}, {kOnlyTheSpin, "in cudaStreamSynchronize"}, kImpatient},
               {"stream_waits_for_the_legacy_one", {"fault/hang"}, {kOnlyTheSpin}, kImpatient},
               {"host_polls_a_stuck_stream", {"fault/hang"}, {kOnlyTheSpin}, kImpatient}, {"shows_its_handlers", {}});

Outcome ended_by(int signal, Environment environment = {}, const char* variant = nullptr) {
  environment["ENDING"] = std::to_string(signal);
  Command command{program("scenarios"), "ended_while_stuck"};
  if (variant != nullptr) command.emplace_back(variant);
  return run_preloaded(command, environment);
}

class EndedWhileStuck : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Hang, EndedWhileStuck, testing::Values(SIGTERM, SIGALRM, SIGABRT));

TEST_P(EndedWhileStuck, SaysWhatWasStuckAndDiesOfTheSignal) {
  const Outcome outcome = ended_by(GetParam());
  EXPECT_EQ(outcome.status, 128 + GetParam());
  EXPECT_THAT(outcome.rules(), ElementsAre("fault/hang"));
  expect_phrases(outcome,
                 {sigabbrev_np(GetParam()), "came while `spin_for` had been running for ", "in cudaDeviceSynchronize"});
  expect_places_named(outcome);
}

TEST(Hang, IsNoneIfTheSignalComesEarly) {
  const Outcome outcome = ended_by(SIGTERM, {}, "near");
  EXPECT_EQ(outcome.status, 128 + SIGTERM);
  EXPECT_EQ(outcome.err, "");
}

TEST(Hang, BehindAKernelsFirstLaunchIsPutDownToLazyLoading) {
  const Environment lazy{{"SIM_LOADING_WAITS_ON", "gpu"}};
  const Outcome outcome = run_preloaded({program("scenarios"), "ended_while_loading"}, lazy);
  expect_phrases(outcome,
                 {"`spin_for` had been running", "another stream's work cannot start", "CUDA_MODULE_LOADING=EAGER"});
  expect_places_named(outcome);
  EXPECT_EQ(run_preloaded({program("scenarios"), "ended_while_loading", "near"}, lazy).err, "");
}

TEST(Hang, InsideAKernelsFirstLaunchIsPutDownToLazyLoading) {
  const Outcome outcome =
      run_preloaded({program("scenarios"), "ended_while_loading"},
                    {{"SIM_LOADING_WAITS_ON", "host"}, {"CUDAGUARD_MODE", on_gpu() ? "full" : "trace"}});
  expect_phrases(outcome,
                 {"had been inside cudaLaunchKernel for", "`spin_for` on stream", "CUDA_MODULE_LOADING=EAGER"});
  expect_places_named(outcome);
}

TEST(Hang, OfAGridThatCannotRunAtOnceSaysSo) {
  expect_phrases(run_preloaded({program("scenarios"), "grid_is_too_large_to_meet"}, kImpatient),
                 {"at most 264 of its 300 blocks"});
  expect_phrases(run_preloaded({program("scenarios"), "grid_is_too_large_to_meet", "near"}, kImpatient),
                 {"fault/hang", "!at once"});
}

TEST(Hang, IsToldBeforeTheProgramsOwnHandlerRuns) {
  const Outcome outcome = ended_by(SIGINT, {{"HANDLER", "3"}});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.out, HasSubstr("handled\n"));
  EXPECT_THAT(outcome.rules(), ElementsAre("fault/hang"));
}

TEST(Hang, IsToldIfATimersHandlerRaisesItAgain) {
  const Outcome outcome = ended_by(SIGALRM, {{"HANDLER", "raise"}});
  EXPECT_EQ(outcome.status, 128 + SIGALRM);
  EXPECT_THAT(outcome.rules(), ElementsAre("fault/hang"));
}

TEST(Hang, IsNotToldAtATimersTickAndLeavesNoHandlerBehind) {
  const Outcome outcome = ended_by(SIGALRM, {{"HANDLER", "0"}});
  EXPECT_THAT(outcome.out, testing::EndsWith("handled\n0 0\n"));
  EXPECT_EQ(outcome.err, "");
}

TEST(Hang, WithACoreDumpSaysWhereTheThreadsAre) {
  const Outcome outcome =
      run_preloaded({program("scenarios"), "blocks_wait_for_their_first_thread"},
                    {{"CUDAGUARD_HANG_SECONDS", "0.5"}, {"CUDAGUARD_GPU_CORE", "1"}, {"TMPDIR", scratch()}});
  EXPECT_EQ(outcome.status, 128 + SIGABRT);
  EXPECT_THAT(outcome.rules(), ElementsAre("fault/hang")) << outcome.err;
  expect_phrases(outcome, {"block 0 has ended", "thread 0 of block", " loops at ", "the rest wait at a barrier at "});
  expect_places_named(outcome);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch()), {}), 2) << "the harness's own two";
}

}  // namespace
}  // namespace harness
