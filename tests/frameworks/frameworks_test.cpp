// Needs a GPU, and PyTorch, Transformers, Triton, CuPy, Numba and JAX in python3.
#include "harness/scenario_suite.h"

namespace harness {
namespace {

class Healthy : public testing::TestWithParam<const char*> {};

INSTANTIATE_TEST_SUITE_P(Frameworks, Healthy,
                         testing::Values("torch_compile", "mixed_precision", "forked_loaders", "nccl_group",
                                         "expandable_segments", "no_gpu_fallback", "transformers_model", "cupy_arrays",
                                         "numba_kernel", "triton_kernel", "jax_gradient", "llama_trains_and_generates",
                                         "timm_model", "sharded_model", "pool_statistics",
                                         "stream_ordered_pool_statistics"),
                         [](const auto& info) { return info.param; });

TEST_P(Healthy, RunsUnchangedAndHearsNothing) {
  GPU_ONLY();
  const Command command{"python3", source("tests/frameworks/healthy.py"), GetParam()};
  const Outcome bare = run(command);
  ASSERT_EQ(bare.status, 0) << bare.err;
  for (const std::string mode : {"light", "trace", "deep", "full"}) {
    if (mode == "full" && command.back() == "pool_statistics") continue;  // padding shows there
    const Outcome guarded = run_preloaded(command, {{"CUDAGUARD_MODE", mode}});
    EXPECT_EQ(guarded.status, 0) << mode << guarded.err;
    EXPECT_EQ(guarded.out, bare.out) << mode;
    EXPECT_THAT(guarded.err, Not(HasSubstr("cudaguard: "))) << mode;
    EXPECT_THAT(guarded.err, Not(HasSubstr("Delay kernel timed out"))) << mode;
  }
}

class Failing : public testing::TestWithParam<Case> {};

constexpr const char* kMemory = "memory/out-of-memory";

INSTANTIATE_TEST_SUITE_P(
    Frameworks, Failing,
    testing::Values(
        Case{"torch_out_of_memory", {kMemory}, {"PyTorch asked for", "PyTorch's own pool holds 1 GiB"}},
        Case{"torch_reaches_its_limit", {kMemory}, {"reached the limit", "keeps growing", "!memory_fraction"}},
        Case{"cupy_out_of_memory", {kMemory}, {"CuPy's own pool holds 1 GiB"}},
        Case{"jax_starves_cupy", {kMemory}, {"JAX's own pool holds", "cannot draw on that pool"}},
        Case{"jax_out_of_memory", {kMemory}, {"JAX asked for", "JAX's own pool holds"}},
        Case{"torch_starves_cublas", {kMemory}, {"PyTorch's own pool holds", "cannot draw on that pool"}},
        Case{"torch_ordinal", {"device/ordinal"}, {"device 17"}},
        Case{"triton_overrun",
             {"deep/out-of-bounds"},
             {"`fill` wrote at least 112 bytes past the end of a device allocation of 400 bytes"},
             {{"CUDAGUARD_MODE", "deep"}, {"CUDAGUARD_NO_POOL", "1"}}},
        Case{"triton_overrun",
             {"deep/out-of-bounds"},
             {"`fill` wrote at least 112 bytes past the end of a ", "tensor of 400 bytes", "mask"},
             {{"CUDAGUARD_MODE", "full"}, {"CUDAGUARD_ACCESS", "off"}},
             "_in_pool"},
        Case{"cupy_overrun",
             {"deep/out-of-bounds"},
             {"`fill` wrote at least 112 bytes past the end of a ", "tensor of 400 bytes"},
             {{"CUDAGUARD_MODE", "full"}, {"CUDAGUARD_ACCESS", "off"}}},
        Case{"tensors_pile_up", {"memory/leak"}, {"in 50 tensors", "!Linear"}, {{"CUDAGUARD_LEAKS", "1"}}},
        Case{"pinned_pool_leak", {"memory/leak"}, {"in 50 tensors"}, {{"CUDAGUARD_LEAKS", "1"}}},
        Case{"allocate_in_capture",
             {"capture/broken", "capture/ended-broken"},
             {"each tensor is an allocation"},
             {{"CUDAGUARD_NO_POOL", "1"}}},
        Case{"class_label", {"fault/assert"}, {"class label"}},
        Case{"target_range", {"fault/assert"}, {"a target of binary_cross_entropy", "!BCEWithLogits"}},
        Case{"index_copy", {"fault/assert"}, {"index of index_copy"}},
        Case{"index_add", {"fault/assert"}, {"index of index_add"}},
        Case{"margin_label", {"fault/assert"}, {"ignores none"}},
        Case{"nan_probabilities", {"fault/assert"}, {"logits"}},
        Case{"gather_index", {"fault/assert"}, {"index of gather", "as a consequence"}},
        Case{"fault_in_backward", {"fault/assert"}, {"backward called at"}},
        Case{"wait_in_capture", {"capture/broken", "capture/ended-broken"}, {"cudaDeviceSynchronize broke"}}),
    [](const auto& info) { return info.param.scenario + info.param.variant; });

TEST_P(Failing, IsExplainedDownToThePythonLine) {
  GPU_ONLY();
  const Outcome outcome =
      run_preloaded({"python3", source("tests/frameworks/failing.py"), GetParam().scenario}, GetParam().environment);
  EXPECT_EQ(outcome.rules(), GetParam().rules) << outcome.err;
  expect_phrases(outcome, GetParam().phrases);
  expect_places_named(outcome);
}

TEST(PlantedFault, IsAlwaysNamedAmongPyTorchsKernels) {
  GPU_ONLY();
  const Command command{"python3", source("tests/frameworks/planted.py"), program("libplugin.so", Runtime::linked_in)};
  EXPECT_EQ(run_preloaded(command).out, "50\n");
}

TEST(BatchSizeFinder, FailsNoBuild) {
  GPU_ONLY();
  const Outcome outcome = cudaguard_with(
      {"run", "--error-exitcode", "9", "--", "python3", source("tests/frameworks/failing.py"), "finds_batch_size"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("recovered from"));
}

}  // namespace
}  // namespace harness
