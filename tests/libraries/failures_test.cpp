#include "harness/scenario_suite.h"

namespace harness {
namespace {

constexpr const char* kIllegal = "fault/illegal-address";
constexpr const char* kLeading = "library/leading-dimension";
constexpr const char* kRace = "race/unordered";
const Environment kFull{{"CUDAGUARD_MODE", "full"}};
const Environment kOnlySimulated{{"SIM_GPUS", "h100"}};
const Environment kFullAndSimulated{{"CUDAGUARD_MODE", "full"}, {"SIM_GPUS", "h100"}};

std::vector<Case> library_cases() {
  return {
      {"row_major_leading_dimension",
       {kLeading},
       {"lda is 16, and A has 64 rows", "cublasSgemm(transa=N, transb=N, m=64, n=32, k=16, A=0x",
        "-> CUBLAS_STATUS_INVALID_VALUE (7)", "swap A with B"}},
      {"short_dense_matrix",
       {kLeading},
       {"cusparseCreateDnMat", "is 2, and the matrix has 8 rows", "dimension mismatch"}},
      {"functions_without_status", {}, {}, kOnlySimulated},
      {"factorises_beside_freed_memory",
       {"deep/bad-argument"},
       {"argument 0"},
       {{"CUDAGUARD_MODE", "deep"}, {"SIM_GPUS", "h100"}}},
      {"library_ignores_failed_clean_up", {}, {}, kOnlySimulated},
      {"library_sets_itself_up", {}, {}, kFull},
      {"product_overflows",
       {"value/first-nan"},
       {"cublasGemmEx made the first infinity, in float32[1], by an overflow"},
       {{"CUDAGUARD_VALUES", "nan"}}},
      {"product_overflows_at_the_start_of_a_buffer",
       {"value/first-nan"},
       {"cublasGemmEx made the first infinity, in float32[1], by an overflow"},
       {{"CUDAGUARD_VALUES", "nan"}}},
      {"product_passes_on_a_missing_value", {}, {}, {{"CUDAGUARD_VALUES", "nan"}}},
      {"product_shares_an_arena_with_integers", {}, {}, {{"CUDAGUARD_VALUES", "nan"}}},
      {"product_races_for_its_result", {kRace}, {"a cuBLAS product writes", "offsets 524286 to 524287"}, kFull},
      {"product_is_replayed_over_a_freed_input", {"capture/freed-memory"}, {"a tensor of 524288 bytes"}, kFull},
      {"product_repeats_a_shape_in_other_memory", {kRace}, {"offsets 2048 to 2049"}, kFull},
      {"product_races_between_columns", {kRace}, {"offsets 2048 to 2049"}, kFull},
      {"product_races_for_its_input", {kRace}, {"a cuBLAS product reads", "a copy writes", "offsets 0 to 1023"}, kFull},
      {"product_races_late_in_a_batch", {kRace}, {"a cuBLAS product reads", "offsets 1048576 to 1048577"}, kFull},
      {"product_races_between_rows", {kRace}, {"offsets 510 to 511"}, kFull},
      {"collective_is_not_awaited", {kRace}, {"that a collective writes"}, kFullAndSimulated},
      {"gathered_part_is_read_early", {kRace}, {"offsets 1024 to 1027"}, kFullAndSimulated},
      {"collective_starts_before_its_input", {kRace}, {"a collective reads"}, kFullAndSimulated},
      {"own_log", {kLeading}, {"!dimension mismatch"}, kOnlySimulated},
      {"short_factorisation",
       {kLeading},
       {"cusolverDnSgetrf", "lda is 4, and A has 8 rows", "returned success", "!swap A"}},
      {"overflowed_size", {"library/size"}, {"m is -2147483648", "_64"}},
      {"huge_tensor", {"library/size"}, {"4294967296 elements", "4096 x 1024 x 32 x 32"}},
      {"odd_count", {"library/size"}, {"asked for 7 numbers", "ask for 8"}},
      {"mixed_types", {"library/unsupported-types"}, {"A of CUDA_R_16F and B of CUDA_R_32F", "CUBLAS_COMPUTE_32F"}},
      {"eight_bit_layout", {"library/unsupported-types"}, {"layout NN", "only TN", "A: 64 x 64 of CUDA_R_8F_E4M3"}},
      {"product_of_other_shape", {"library/shape-mismatch"}, {"multiply 64 x 64 by 64 x 64 into 32 x 64"}},
      {"failed_search", {"library/unsupported-types"}, {"cublasLtMatmulAlgoGetHeuristic", "the program failed"}},
      {"misaligned_slice", {"library/alignment"}, {"idata aligned to 16 bytes", "only 8", "168 bytes into"}},
      {"destroyed_plan", {"library/bad-handle"}, {"a plan that was destroyed", "created at", "destroyed at"}},
      {"null_handle", {"library/bad-handle"}, {"a null handle"}},
      {"device_scalar_in_host_mode", {"library/pointer-mode"}, {"about to read alpha on the CPU", "allocated at"}},
      {"two_ranks_on_one_gpu", {"library/shared-gpu"}, {"ranks 0 and 1 use the same GPU", "cudaSetDevice"}},
      {"rank_on_a_taken_gpu", {"library/shared-gpu"}, {"ranks 0 and 1", "Duplicate GPU"}, kOnlySimulated},
      {"missing_interface",
       {"library/no-network"},
       {"matches NCCL_SOCKET_IFNAME=absent0", "have an address: ", "lo", "or unset it"}},
      {"rank_out_of_range", {"library/failed"}, {"ncclCommInitRank(nranks=1) -> ncclInvalidArgument (4)"}},
      {"bad_tensor_type", {"library/failed"}, {"cudnnSetTensor4dDescriptor failed with CUDNN_STATUS_", "\n  cuDNN "}},
      {"handle_of_other_device",
       {"library/wrong-device"},
       {"a handle of device 0, while device 1 is current", "handle created at", "made current at"},
       {{"SIM_GPUS", "h100,h100"}}},
      {"host_scalar_in_device_mode",
       {kIllegal},
       {"a kernel of cublasSaxpy faulted: alpha is in host memory", "pointer mode set at", "!argument 0",
        "!bounds check"}},
      {"short_matrix",
       {kIllegal},
       {"a kernel of cublasSgemm faulted: C needs 8321499392 bytes", "has 8192 from there"}},
      {"short_vector", {kIllegal}, {"inside cublasSaxpy", "n=1073741824", "check the inputs of", "!bounds check"}},
      {"fault_after_library_call", {kIllegal}, {"`store_at`", "!inside cublas", "!check the inputs"}},
      {"host_matrix_among_calls",
       {kIllegal},
       {"of cublasSgemm", "C is in host memory", "copy C to the GPU", "!argument 0", "!bounds check"}},
      {"library_fault_in_graph", {kIllegal}, {"inside cuBLAS", "check the inputs of cuBLAS", "!bounds check"}},
      {"handle_with_destroyed_stream", {"stream/destroyed"}, {}, kOnlySimulated},
      {"sparse_product_too_large", {"library/failed"}, {"INSUFFICIENT_RESOURCES"}, kOnlySimulated},
      {"handles_pile_up",
       {"memory/out-of-memory"},
       {"live handles of cuBLAS", "inside  cublasCreate", "call cublasDestroy on each"},
       kOnlySimulated},
      {"handled_search", {}},
      {"legacy_interface", {}, {}, kOnlySimulated},
      {"top_of_coroutine_stack", {}},
  };
}

bool add_triggers() {
  for (const Case& tested : library_cases()) {
    if (tested.rules.empty() || !tested.rules[0].starts_with("library/")) continue;
    add_trigger(tested.rules[0], [tested] {
      return run_preloaded({program("library_scenarios"), tested.scenario}, tested.environment);
    });
  }
  return true;
}
const bool kTriggersAdded = add_triggers();

class LibraryScenario : public testing::TestWithParam<std::tuple<Case, Runtime>> {};

TEST_P(LibraryScenario, TriggersItsRulesAndItsNearMissDoesNot) {
  const auto& [tested, runtime] = GetParam();
  if (on_gpu() && tested.environment.contains("SIM_GPUS")) GTEST_SKIP() << "needs the simulator";
  // One crashes, and the other switches stacks behind the sanitizer's back.
  if (tested.scenario == "device_scalar_in_host_mode" || tested.scenario == "top_of_coroutine_stack") {
    UNSANITIZED_ONLY();
  }
  const Outcome wrong = run_harmlessly({program("library_scenarios", runtime), tested.scenario}, tested.environment);
  EXPECT_EQ(wrong.rules(), tested.rules) << wrong.err;
  expect_phrases(wrong, tested.phrases);
  expect_places_named(wrong);
  EXPECT_EQ(run_harmlessly({program("library_scenarios", runtime), tested.scenario, "near"}, tested.environment).err,
            "");
}

INSTANTIATE_TEST_SUITE_P(Library, LibraryScenario,
                         testing::Combine(testing::ValuesIn(library_cases()),
                                          testing::Values(Runtime::shared, Runtime::linked_in)),
                         case_name);

TEST(LibraryFault, IsOnlyAGuessInLightMode) {
  const Outcome outcome =
      run_preloaded({program("library_scenarios"), "host_scalar_in_device_mode"}, {{"CUDAGUARD_MODE", "light"}});
  expect_phrases(outcome, {"probably one of cublasSaxpy: alpha is in host memory", "!a kernel of cublasSaxpy"});
}

TEST(LibraryFault, IsNamedInTheReportOfACoreDump) {
  const Environment environment{{"CUDAGUARD_MODE", "light"}, {"CUDAGUARD_GPU_CORE", "1"}, {"TMPDIR", scratch()}};
  expect_phrases(run_preloaded({program("library_scenarios"), "host_scalar_in_device_mode"}, environment),
                 {"a kernel of cublasSaxpy faulted: alpha is in host memory", "!-lineinfo"});
}

TEST(LibraryHooks, ExportNoSymbol) {
  const Outcome exports = run({"nm", "-D", "--defined-only", built("lib/libcudaguard.so")});
  EXPECT_THAT(exports.out, HasSubstr("cuLaunchKernel"));
  EXPECT_THAT(exports.out, Not(testing::ContainsRegex(" (cublas|cudnn|cufft|cusparse|cusolver|curand|nccl)")));
}

TEST(LibraryHooks, AreLeftOutWhenTheGuardIsOff) {
  EXPECT_THAT(
      run_preloaded({program("library_scenarios"), "null_handle"}, {{"CUDAGUARD_ONLY", "another-program"}}).rules(),
      testing::IsEmpty());
}

}  // namespace
}  // namespace harness
