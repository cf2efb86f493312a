// Needs a GPU, and PyTorch and Transformers in python3.
#include "harness/scenario_suite.h"

namespace harness {
namespace {

class PlantedNan : public testing::TestWithParam<int> {};

INSTANTIATE_TEST_SUITE_P(Frameworks, PlantedNan, testing::Range(0, 5));

TEST_P(PlantedNan, IsTracedToItsLine) {
  GPU_ONLY();
  const Outcome outcome =
      run_preloaded({"python3", source("tests/frameworks/nans.py"), "plant", std::to_string(GetParam())},
                    {{"CUDAGUARD_VALUES", "nan"}});
  EXPECT_THAT(outcome.rules(), testing::ElementsAre("value/first-nan")) << outcome.err;
  expect_places_named(outcome);
}

TEST(Frameworks, AnInputThatNothingWroteIsTheOrigin) {
  GPU_ONLY();
  const auto rules_of = [](const char* use) {
    return run_preloaded({"python3", source("tests/frameworks/nans.py"), "unwritten", use},
                         {{"CUDAGUARD_MODE", "full"}})
        .rules();
  };
  EXPECT_THAT(rules_of("computed"), testing::ElementsAre("value/unwritten"));
  EXPECT_THAT(rules_of("copied"), testing::ElementsAre("deep/never-written"));
}

TEST(Frameworks, TheMeanOfNothingIsNoPlaceholder) {
  GPU_ONLY();
  const auto filled_by = [](const char* what) {
    return run_preloaded({"python3", source("tests/frameworks/nans.py"), "filled", what},
                         {{"CUDAGUARD_VALUES", "nan"}});
  };
  expect_phrases(filled_by("mean"), {"`mean` made the first NaN", "the mean of no elements"});
  EXPECT_THAT(filled_by("full").rules(), testing::IsEmpty());
}

TEST(Frameworks, AResultThatIsWrittenOnSeveralStreamsIsNoOrigin) {
  GPU_ONLY();
  const Outcome outcome = run_preloaded({"python3", source("tests/frameworks/nans.py"), "recurrent", "GRU", "LSTM"},
                                        {{"CUDAGUARD_VALUES", "nan"}});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.rules(), testing::IsEmpty()) << outcome.err;
}

TEST(Frameworks, OperatorsThatShareALineAndAKernelAreToldApart) {
  GPU_ONLY();
  expect_phrases(
      run_preloaded({"python3", source("tests/frameworks/nans.py"), "alike", "once"}, {{"CUDAGUARD_VALUES", "nan"}}),
      {"`igammac` made the first NaN"});
}

TEST(Frameworks, TritonsSignatureGivesTheType) {
  GPU_ONLY();
  const Outcome outcome = run_preloaded({"python3", source("tests/frameworks/tiles.py"), "untyped_division"},
                                        {{"CUDAGUARD_VALUES", "nan"}});
  expect_phrases(outcome, {"`share_out` made the first NaN, in float16[512]"});
}

TEST(Frameworks, HealthyModelsHaveNoNanThatMatters) {
  GPU_ONLY();
  const Outcome outcome =
      run_preloaded({"python3", source("tests/frameworks/nans.py"), "healthy"}, {{"CUDAGUARD_VALUES", "nan"}});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.rules(), testing::IsEmpty()) << outcome.err;
}

}  // namespace
}  // namespace harness
