// The rules on a refused call's arguments, given as values. Most are calls from public bug reports.
#include "libraries/rules/arguments.h"

#include <library_types.h>

#include <map>

#include "harness/process.h"

namespace harness {
namespace {

using namespace cudaguard;

constexpr int kBlasInvalid = 7, kBlasUnsupported = 15, kSolverInvalid = 3, kDnnBadParameter = 2000,
              kDnnUnsupported = 3000;

// Arguments that are not given are 1, and buffers are aligned.
LibraryFailure refused(const std::string& function, int code, const std::map<std::string_view, int64_t>& given = {}) {
  const LibrarySignature signature = signature_of(function);
  LibraryCall call{library_of_function(function).value(), function};
  for (const LibraryParameter& parameter : signature.parameters) {
    const int64_t otherwise = parameter.kind == ParameterKind::operation ? 0 : 1;
    call.arguments.push_back({parameter, given.contains(parameter.name) ? given.at(parameter.name) : otherwise});
  }
  call.matrices = matrices_of(call, signature);
  return {call, code, "", 90};
}

std::string headline(const LibraryFailure& failure) {
  const auto finding = explain_library_arguments(failure);
  return finding ? finding->headline : "";
}

LibraryFailure product(int inputs, int output, int compute_type, int64_t size = 64) {
  LibraryFailure failure = refused("cublasGemmEx", kBlasUnsupported,
                                   {{"m", size},
                                    {"lda", size},
                                    {"k", 16},
                                    {"ldb", 16},
                                    {"ldc", 64},
                                    {"Atype", inputs},
                                    {"Btype", inputs},
                                    {"Ctype", output}});
  failure.call.compute_type = compute_type;
  return failure;
}

TEST(LibraryArguments, KnowWhichProductsExist) {
  constexpr int kSingle = 68, kInteger = 72;
  EXPECT_THAT(headline(product(CUDA_R_32I, CUDA_R_32I, kInteger)), HasSubstr("no product of CUDA_R_32I"));
  EXPECT_THAT(headline(product(CUDA_R_64F, CUDA_R_64F, kSingle)), HasSubstr("CUDA_R_64F in CUBLAS_COMPUTE_32F"));
  EXPECT_THAT(headline(product(CUDA_R_32F, CUDA_R_16F, kSingle)), HasSubstr("of CUDA_R_32F as CUDA_R_16F"));
  EXPECT_THAT(headline(product(CUDA_R_8I, CUDA_R_32I, kInteger, 17)), HasSubstr("multiple of 4"));
  EXPECT_EQ(headline(product(CUDA_R_8I, CUDA_R_32I, kInteger)), "");
  LibraryFailure brain_float = product(CUDA_R_16BF, CUDA_R_32F, kSingle);
  EXPECT_EQ(headline(brain_float), "");
  brain_float.architecture = 70;
  EXPECT_THAT(headline(brain_float), HasSubstr("needs sm_80; this GPU is sm_70"));
}

TEST(LibraryArguments, FindAStrideOfZeroOnlyWhereItIsRefused) {
  EXPECT_THAT(headline(refused("cublasSgemv", kBlasInvalid, {{"incx", 0}})), HasSubstr("incx is 0"));
  EXPECT_EQ(headline(refused("cublasSaxpy", kBlasInvalid, {{"incx", 0}})), "");
}

TEST(LibraryArguments, GuessAtAWorkspaceOnlyForALargeProblem) {
  const auto svd = [](int64_t rows) {
    return headline(refused("cusolverDnSgesvd_bufferSize", kSolverInvalid, {{"m", rows}, {"n", 100}}));
  };
  EXPECT_THAT(svd(100000), HasSubstr("100000 x 100, probably"));
  EXPECT_EQ(svd(1000), "");
  EXPECT_THAT(svd(10), HasSubstr("at least as many rows as columns"));
  const auto eigenvalues = [](int64_t batch) {
    return headline(
        refused("cusolverDnCheevjBatched_bufferSize", kSolverInvalid, {{"n", 4}, {"lda", 4}, {"batchSize", batch}}));
  };
  EXPECT_THAT(eigenvalues(2100000), HasSubstr("matrices of 4 x 4, probably"));
  EXPECT_EQ(eigenvalues(100), "");
  EXPECT_THAT(eigenvalues(0), HasSubstr("no matrices"));
}

TEST(LibraryArguments, ReadCudnnsTensors) {
  const auto with = [](const char* function, int code, std::vector<LibraryTensor> tensors) {
    LibraryFailure failure = refused(function, code);
    failure.call.tensors = std::move(tensors);
    return headline(failure);
  };
  const char* normalise = "cudnnBatchNormalizationForwardInference";
  EXPECT_THAT(with(normalise, kDnnUnsupported, {{"x", {70000, 1, 2, 1}}}), HasSubstr("a batch of 70000, probably"));
  EXPECT_EQ(with(normalise, kDnnUnsupported, {{"x", {65535, 1, 2, 1}}}), "");
  EXPECT_EQ(with(normalise, kDnnBadParameter, {{"x", {70000, 1, 2, 1}}}), "");
  EXPECT_THAT(with("cudnnConvolutionForward", kDnnBadParameter, {{"x", {1}, 2}, {"w", {1}, 0}}),
              HasSubstr("x of CUDNN_DATA_HALF and w of CUDNN_DATA_FLOAT"));
  EXPECT_EQ(with("cudnnConvolutionForward", kDnnBadParameter, {{"x", {1}, 3}, {"y", {1}, 0}}), "");
}

TEST(LibraryArguments, TakeATrianglesSizeFromItsSide) {
  const auto solve = [](int64_t side) {
    return headline(
        refused("cublasStrsm", kBlasInvalid, {{"side", side}, {"m", 64}, {"n", 16}, {"lda", 16}, {"ldb", 64}}));
  };
  EXPECT_THAT(solve(0), HasSubstr("lda is 16, and A has 64 rows"));
  EXPECT_EQ(solve(1), "");
}

TEST(LibraryArguments, CompareAConvolutionsOperands) {
  const auto convolve = [](int64_t channels, int64_t side, uint64_t workspace, int code = kDnnBadParameter) {
    LibraryFailure failure = refused("cudnnConvolutionForward", code, {{"workSpaceSizeInBytes", 100}});
    failure.call.tensors = {{"x", {2, channels, 32, 32}}, {"w", {8, 3, 3, 3}}, {"y", {2, 8, side, side}}};
    failure.call.expected_output = {2, 8, 30, 30};
    failure.call.needed_workspace = workspace;
    return headline(failure);
  };
  EXPECT_THAT(convolve(4, 30, 0), HasSubstr("x with 4 channels, and a filter for 3"));
  EXPECT_THAT(convolve(3, 32, 0), HasSubstr("y of 2 x 8 x 32 x 32, and the convolution makes 2 x 8 x 30 x 30"));
  EXPECT_THAT(convolve(3, 30, 101), HasSubstr("workspace of 100 bytes, and algorithm 1 needs 101"));
  EXPECT_THAT(convolve(3, 30, 0, kDnnUnsupported), HasSubstr("does not support algorithm 1"));
  EXPECT_EQ(convolve(6, 30, 100), "");
}

TEST(LibraryArguments, WantAnAlignedWorkspace) {
  LibraryFailure failure = refused("cublasSetWorkspace", kBlasInvalid);
  failure.call.arguments.at(1).memory.address = 0x7000'0100;
  EXPECT_EQ(headline(failure), "");
  failure.call.arguments.at(1).memory.address = 0x7000'0080;
  EXPECT_THAT(headline(failure), HasSubstr("the workspace aligned to 256 bytes, and it is aligned to only 128"));
}

}  // namespace
}  // namespace harness
