// The failures that cudaguard exists for, on their own GPUs' limits and with the habits of the runtimes of the time.
#include "harness/scenario_suite.h"

namespace harness {
namespace {

using testing::ElementsAre;

class FiveFailures : public testing::TestWithParam<Runtime> {
 protected:
  void SetUp() override { SIMULATOR_ONLY(); }

  static Outcome run_on(const char* gpu, Command command, Environment environment = {}) {
    command[0] = program(command[0], GetParam());
    environment.merge(Environment{{"SIM_GPUS", gpu}, {"SIM_RUNTIME", "11020"}, {"SIM_DRIVER", "11020"}});
    return run_harmlessly(command, environment);
  }
};

INSTANTIATE_TEST_SUITE_P(Runtimes, FiveFailures, testing::Values(Runtime::shared, Runtime::linked_in));

TEST_P(FiveFailures, CudamatPrintsNoError) {
  const Outcome outcome = run_on("gtx980ti", {"no_error_sm30"});
  EXPECT_EQ(outcome.out, "CUDA error: no error\n");
  EXPECT_THAT(outcome.rules(), ElementsAre("arch/no-code", "lost/consumed")) << outcome.err;
  expect_phrases(outcome,
                 {"cleared cudaErrorNoKernelImageForDevice", "no_error.cu:11", "no_error.cu:12", "no_error.cu:13"});
  EXPECT_EQ(run_on("gtx980ti", {"no_error_sm52"}).err, "");
}

TEST_P(FiveFailures, KnetComputesGarbage) {
  const Outcome outcome = run_on("gtx980ti", {"garbage_sum_sm30"});
  EXPECT_EQ(outcome.out, "21 + 21 = -7.25\n");
  EXPECT_THAT(outcome.rules(), ElementsAre("arch/no-code")) << outcome.err;
  expect_phrases(outcome, {"`double_all` cannot run: the GPU is sm_52", "only machine code for sm_30", "code=sm_52",
                           "garbage_sum.cu:13"});
  const Outcome rebuilt = run_on("gtx980ti", {"garbage_sum_sm52"});
  EXPECT_EQ(rebuilt.out + rebuilt.err, "21 + 21 = 42\n");
}

TEST_P(FiveFailures, CaffePassesTheGridLimitOfAnM2090) {
  const Outcome outcome = run_on("m2090", {"large_net_sm20", "74342400"});
  EXPECT_THAT(outcome.out, HasSubstr("invalid configuration argument"));
  EXPECT_THAT(outcome.rules(), ElementsAre("launch/grid-limit")) << outcome.err;
  expect_phrases(outcome, {"`relu_forward<float>` did not run: grid.x is 72600, the limit is 65535", "from sm_30 on",
                           "#0 relu_layer_forward"});
  EXPECT_EQ(run_on("m2090", {"large_net_sm20", "67107840"}).err, "");
  EXPECT_EQ(run_on("gtx980ti", {"large_net_sm20", "74342400"}).err, "");
}

TEST_P(FiveFailures, CaffeAsksForFourGpusAndThenForTooMuchMemory) {
  const Outcome ordinal = run_on("gtx750ti", {"four_gpus", "0,1,2,3", "3"});
  EXPECT_THAT(ordinal.rules(), ElementsAre("device/ordinal")) << ordinal.err;
  expect_phrases(ordinal, {"device 1 does not exist", "GTX 750 Ti"});
  const Outcome memory = run_on("gtx750ti", {"four_gpus", "0", "3"});
  EXPECT_THAT(memory.rules(), ElementsAre("memory/out-of-memory")) << memory.err;
  expect_phrases(memory, {"(768 MiB), and 512 MiB of 2 GiB is free", "1.5 GiB in 2 allocations", "#0 allocate_blob"});
  EXPECT_EQ(run_on("gtx750ti", {"four_gpus", "0", "2"}).err, "");
}

TEST_P(FiveFailures, CaffeRunsOnAFaultyCard) {
  const Outcome outcome = run_on("gtx980ti", {"late_fault_sm52"},
                                 {{"SIM_EFFECTS", "pool_backward=700"}, {"SIM_XIDS", "48"}, {"SIM_ECC_ERRORS", "2"}});
  EXPECT_THAT(outcome.rules(), ElementsAre("fault/illegal-address")) << outcome.err;
  expect_phrases(outcome, {"`pool_backward`", "the GPU reports a hardware error", "of 3 launches since",
                           "earlier kernel", "!bounds check"});
  EXPECT_EQ(run_on("gtx980ti", {"late_fault_sm52"}).err, "");
}

}  // namespace
}  // namespace harness
