// Needs a GPU, and PyTorch, Transformers, timm, Triton, CuPy and JAX in python3.
#include "harness/process.h"

namespace harness {
namespace {

class InFullMode : public testing::TestWithParam<const char*> {};

INSTANTIATE_TEST_SUITE_P(Frameworks, InFullMode,
                         testing::Values("vision_models", "language_models", "compiled_graphs", "graphed_callable",
                                         "data_parallel", "sharded", "offloaded_activations", "prefetching_loader",
                                         "cupy_streams", "grouped_products", "split_attention", "jax_branches",
                                         "divided_products", "serving_threads"),
                         [](const auto& info) { return info.param; });

TEST_P(InFullMode, RunsUnchangedAndHearsNothing) {
  GPU_ONLY();
  const Outcome outcome =
      run_harmlessly({"python3", source("tests/frameworks/full_mode.py"), GetParam()}, {{"CUDAGUARD_MODE", "full"}});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, Not(HasSubstr("cudaguard: ")));
}

Outcome run_tiles(const char* function) {
  return run_harmlessly({"python3", source("tests/frameworks/tiles.py"), function}, {{"CUDAGUARD_MODE", "full"}});
}

TEST(Frameworks, HealthyTilesHearNothing) {
  GPU_ONLY();
  for (const char* function :
       {"triton_products", "product_by_own_descriptors", "triton_attention", "pytorch_attention", "replayed_tiles"}) {
    const Outcome outcome = run_tiles(function);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.rules(), testing::IsEmpty()) << outcome.err;
  }
}

// Memory-efficient attention has generic accesses, for which the Sanitizer library may call two patches in a row.
TEST(Frameworks, LoggingEveryKernelChangesNoResult) {
  GPU_ONLY();
  const Outcome outcome = run_harmlessly({"python3", source("tests/frameworks/tiles.py"), "pytorch_attention"},
                                         {{"CUDAGUARD_MODE", "full"}, {"CUDAGUARD_BLOCKS", "all"}});
  expect_phrases(outcome, {"block/race", "fmha_cutlassF", "!fault/"});
}

TEST(Frameworks, AKernelIsNotBlamedForWhatItReadThroughADescriptor) {
  GPU_ONLY();
  expect_phrases(run_tiles("product_of_a_half_written_input"), {"nothing wrote", "!made the first NaN"});
}

TEST(Frameworks, RacesThroughDescriptorsAreFound) {
  GPU_ONLY();
  for (const char* function : {"attention_races", "product_races"})
    EXPECT_THAT(run_tiles(function).rules(), testing::ElementsAre("race/unordered")) << function;
}

}  // namespace
}  // namespace harness
