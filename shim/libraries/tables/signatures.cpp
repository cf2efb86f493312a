#include "libraries/tables/signatures.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "libraries/tables/libraries.h"
#include "support/text.h"

namespace cudaguard {
namespace {

struct Row {
  std::string_view functions;   // patterns of plain names, between '|' signs
  std::string_view parameters;  // groups of a kind and its names
  std::string_view matrices{};  // groups of a name, rows, columns and perhaps an operation
};

constexpr std::array<std::string_view, 11> kKindNames{"handle", "pointer", "buffer", "scalar",    "size", "integer",
                                                      "wide",   "choice",  "letter", "operation", "type"};

constexpr std::string_view kProduct = "A m k transa, B k n transb, C m n";

// clang-format off
constexpr auto kRows = std::to_array<Row>({
    {"cublas[SDCZH]gemm|cublas[CZ]gemm3m", "handle handle, operation transa transb, size m n k, scalar alpha, buffer A, size lda, buffer B, size ldb, scalar beta, buffer C, size ldc", kProduct},
    {"cublas[SDCZH]gemmBatched", "handle handle, operation transa transb, size m n k, scalar alpha, buffer A, size lda, buffer B, size ldb, scalar beta, buffer C, size ldc batchCount", kProduct},
    {"cublas[SDCZH]gemmStridedBatched", "handle handle, operation transa transb, size m n k, scalar alpha, buffer A, size lda, wide strideA, buffer B, size ldb, wide strideB, scalar beta, buffer C, size ldc, wide strideC, size batchCount", kProduct},
    {"cublas[SC]gemmEx", "handle handle, operation transa transb, size m n k, scalar alpha, buffer A, type Atype, size lda, buffer B, type Btype, size ldb, scalar beta, buffer C, type Ctype, size ldc", kProduct},
    {"cublasGemmEx", "handle handle, operation transa transb, size m n k, scalar alpha, buffer A, type Atype, size lda, buffer B, type Btype, size ldb, scalar beta, buffer C, type Ctype, size ldc, choice computeType algo", kProduct},
    {"cublasGemmBatchedEx", "handle handle, operation transa transb, size m n k, scalar alpha, buffer A, type Atype, size lda, buffer B, type Btype, size ldb, scalar beta, buffer C, type Ctype, size ldc batchCount, choice computeType algo", kProduct},
    {"cublasGemmStridedBatchedEx", "handle handle, operation transa transb, size m n k, scalar alpha, buffer A, type Atype, size lda, wide strideA, buffer B, type Btype, size ldb, wide strideB, scalar beta, buffer C, type Ctype, size ldc, wide strideC, size batchCount, choice computeType algo", kProduct},
    {"cublas[SDCZ]geam", "handle handle, operation transa transb, size m n, scalar alpha, buffer A, size lda, scalar beta, buffer B, size ldb, buffer C, size ldc", "A m n transa, B m n transb, C m n"},
    {"cublas[SDCZ]symm|cublas[CZ]hemm", "handle handle, choice side uplo, size m n, scalar alpha, buffer A, size lda, buffer B, size ldb, scalar beta, buffer C, size ldc", "A side side, B m n, C m n"},
    {"cublas[SDCZ]syrk|cublas[CZ]herk", "handle handle, choice uplo, operation trans, size n k, scalar alpha, buffer A, size lda, scalar beta, buffer C, size ldc", "A n k trans, C n n"},
    {"cublas[SDCZ]trsm|cublas[SDCZ]trsmBatched", "handle handle, choice side uplo, operation trans, choice diag, size m n, scalar alpha, buffer A, size lda, buffer B, size ldb", "A side side, B m n"},
    {"cublas[SDCZ]trmm", "handle handle, choice side uplo, operation trans, choice diag, size m n, scalar alpha, buffer A, size lda, buffer B, size ldb, buffer C, size ldc", "A side side, B m n, C m n"},
    {"cublas[SDCZ]syr2k|cublas[CZ]her2k|cublas[SDCZ]syrkx|cublas[CZ]herkx", "handle handle, choice uplo, operation trans, size n k, scalar alpha, buffer A, size lda, buffer B, size ldb, scalar beta, buffer C, size ldc", "A n k trans, B n k trans, C n n"},
    {"cublas[SDCZ]dgmm", "handle handle, choice mode, size m n, buffer A, size lda, buffer x, integer incx, buffer C, size ldc", "A m n, C m n"},
    {"cublas[SDCZ]trmv|cublas[SDCZ]trsv", "handle handle, choice uplo, operation trans, choice diag, size n, buffer A, size lda, buffer x, integer incx", "A n n"},
    {"cublas[SDCZ]syr|cublas[CZ]her", "handle handle, choice uplo, size n, scalar alpha, buffer x, integer incx, buffer A, size lda", "A n n"},
    {"cublas[SDCZ]syr2|cublas[CZ]her2", "handle handle, choice uplo, size n, scalar alpha, buffer x, integer incx, buffer y, integer incy, buffer A, size lda", "A n n"},
    {"cublas[SDCZ]gemv", "handle handle, operation trans, size m n, scalar alpha, buffer A, size lda, buffer x, integer incx, scalar beta, buffer y, integer incy", "A m n"},
    {"cublas[SDCZ]symv|cublas[CZ]hemv", "handle handle, choice uplo, size n, scalar alpha, buffer A, size lda, buffer x, integer incx, scalar beta, buffer y, integer incy", "A n n"},
    {"cublas[SD]ger|cublas[CZ]ger[uc]", "handle handle, size m n, scalar alpha, buffer x, integer incx, buffer y, integer incy, buffer A, size lda", "A m n"},
    {"cublas[SDCZ]axpy", "handle handle, size n, scalar alpha, buffer x, integer incx, buffer y, integer incy"},
    {"cublasAxpyEx", "handle handle, size n, scalar alpha, type alphaType, buffer x, type xType, integer incx, buffer y, type yType, integer incy, type executiontype"},
    {"cublas[SDCZ]scal|cublasCsscal|cublasZdscal", "handle handle, size n, scalar alpha, buffer x, integer incx"},
    {"cublasScalEx", "handle handle, size n, scalar alpha, type alphaType, buffer x, type xType, integer incx, type executionType"},
    {"cublas[SDCZ]copy|cublas[SDCZ]swap", "handle handle, size n, buffer x, integer incx, buffer y, integer incy"},
    {"cublas[SD]dot|cublas[CZ]dot[uc]", "handle handle, size n, buffer x, integer incx, buffer y, integer incy, scalar result"},
    {"cublas[SD]nrm2|cublas[SD][cz]nrm2|cublas[SD]asum|cublas[SD][cz]asum|cublasI[sdcz]amax|cublasI[sdcz]amin", "handle handle, size n, buffer x, integer incx, scalar result"},
    {"cublas[SDCZ]getrfBatched", "handle handle, size n, buffer A, size lda, buffer P info, size batchSize", "A n n"},
    {"cublas[SDCZ]getrsBatched", "handle handle, operation trans, size n nrhs, buffer A, size lda, buffer devIpiv B, size ldb, pointer info, size batchSize", "A n n, B n nrhs"},
    {"cublas[SDCZ]getriBatched", "handle handle, size n, buffer A, size lda, buffer P C, size ldc, buffer info, size batchSize", "A n n, C n n"},
    {"cublas[SG]etMatrix|cublas[SG]etMatrixAsync", "size rows cols elemSize, pointer A, size lda, pointer B, size ldb", "A rows cols, B rows cols"},
    {"cublasSetWorkspace", "handle handle, buffer workspace, wide workspaceSizeInBytes"},
    {"cublasSetPointerMode|cusparseSetPointerMode", "handle handle, choice mode"},
    {"cublasSetStream|cusparseSetStream|cusolverDnSetStream|cudnnSetStream", "handle handle, pointer streamId"},
    {"cublasLtMatmul", "handle lightHandle, pointer computeDesc, scalar alpha, buffer A, pointer Adesc, buffer B, pointer Bdesc, scalar beta, buffer C, pointer Cdesc, buffer D, pointer Ddesc algo, buffer workspace, wide workspaceSizeInBytes, pointer stream"},
    {"cublasLtMatmulAlgoGetHeuristic", "handle lightHandle, pointer operationDesc Adesc Bdesc Cdesc Ddesc preference, size requestedAlgoCount"},

    {"cudnnSetTensor4dDescriptor", "pointer tensorDesc, choice format dataType, size n c h w"},
    {"cudnnSetTensor4dDescriptorEx", "pointer tensorDesc, choice dataType, size n c h w nStride cStride hStride wStride"},
    {"cudnnSetTensorNdDescriptor", "pointer tensorDesc, choice dataType, size nbDims, pointer dimA strideA"},
    {"cudnnSetFilter4dDescriptor", "pointer filterDesc, choice dataType format, size k c h w"},
    {"cudnnSetConvolution2dDescriptor", "pointer convDesc, size pad_h pad_w u v dilation_h dilation_w, choice mode computeType"},
    {"cudnnConvolutionForward", "handle handle, pointer alpha xDesc, buffer x, pointer wDesc, buffer w, pointer convDesc, choice algo, buffer workSpace, wide workSpaceSizeInBytes, pointer beta yDesc, buffer y"},
    {"cudnnConvolutionBackwardData", "handle handle, pointer alpha wDesc, buffer w, pointer dyDesc, buffer dy, pointer convDesc, choice algo, buffer workSpace, wide workSpaceSizeInBytes, pointer beta dxDesc, buffer dx"},
    {"cudnnConvolutionBackwardFilter", "handle handle, pointer alpha xDesc, buffer x, pointer dyDesc, buffer dy, pointer convDesc, choice algo, buffer workSpace, wide workSpaceSizeInBytes, pointer beta dwDesc, buffer dw"},
    {"cudnnBatchNormalizationForwardInference|cudnnBatchNormalizationForwardTraining", "handle handle, choice mode, pointer alpha beta xDesc, buffer x, pointer yDesc, buffer y, pointer bnScaleBiasMeanVarDesc, buffer bnScale bnBias"},
    {"cudnnBatchNormalizationForwardTrainingEx", "handle handle, choice mode bnOps, pointer alpha beta xDesc, buffer xData, pointer zDesc, buffer zData, pointer yDesc, buffer yData"},
    {"cudnnSpatialTfSamplerForward", "handle handle, pointer stDesc alpha xDesc, buffer x grid, pointer beta yDesc, buffer y"},
    {"cudnnPoolingForward|cudnnActivationForward", "handle handle, pointer operationDesc alpha xDesc, buffer x, pointer beta yDesc, buffer y"},
    {"cudnnGetConvolution2dForwardOutputDim", "pointer convDesc xDesc wDesc"},
    {"cudnnGetConvolutionForwardWorkspaceSize", "handle handle, pointer xDesc wDesc convDesc yDesc, choice algo"},
    {"cudnnSoftmaxForward", "handle handle, choice algo mode, pointer alpha xDesc, buffer x, pointer beta yDesc, buffer y"},
    {"cudnnAddTensor", "handle handle, pointer alpha aDesc, buffer A, pointer beta cDesc, buffer C"},
    {"cudnnBackendExecute", "handle handle, pointer executionPlan variantPack"},

    {"cufftExecC2C|cufftExecZ2Z", "choice plan, buffer idata odata, choice direction"},
    {"cufftExecR2C|cufftExecC2R|cufftExecD2Z|cufftExecZ2D", "choice plan, buffer idata odata"},
    {"cufftXtExec", "choice plan, buffer input output, choice direction"},
    {"cufftPlan1d", "pointer plan, size nx, choice type, size batch"},
    {"cufftPlan2d", "pointer plan, size nx ny, choice type"},
    {"cufftPlan3d", "pointer plan, size nx ny nz, choice type"},
    {"cufftMakePlan1d", "choice plan, size nx, choice type, size batch"},
    {"cufftPlanMany", "pointer plan, size rank, pointer n inembed, size istride idist, pointer onembed, size ostride odist, choice type, size batch"},
    {"cufftMakePlanMany", "choice plan, size rank, pointer n inembed, size istride idist, pointer onembed, size ostride odist, choice type, size batch"},
    {"cufftXtMakePlanMany", "choice plan, size rank, pointer n inembed, wide istride idist, type inputtype, pointer onembed, wide ostride odist, type outputtype, wide batch"},

    {"cusparseCreateDnMat|cusparseCreateConstDnMat", "pointer dnMatDescr, wide rows cols ld, buffer values, type valueType, choice order"},
    {"cusparseCreateCsr|cusparseCreateConstCsr", "pointer spMatDescr, wide rows cols nnz, buffer csrRowOffsets csrColInd csrValues, choice csrRowOffsetsType csrColIndType idxBase, type valueType"},
    {"cusparseSpMV", "handle handle, operation opA, scalar alpha, pointer matA vecX, scalar beta, pointer vecY, type computeType, choice alg, buffer externalBuffer"},
    {"cusparseSpMM", "handle handle, operation opA opB, scalar alpha, pointer matA matB, scalar beta, pointer matC, type computeType, choice alg, buffer externalBuffer"},

    {"cusolverDn[SDCZ]getrf", "handle handle, size m n, buffer A, size lda, buffer Workspace devIpiv devInfo", "A m n"},
    {"cusolverDn[SDCZ]getrf_bufferSize|cusolverDn[SDCZ]geqrf_bufferSize", "handle handle, size m n, buffer A, size lda", "A m n"},
    {"cusolverDn[SDCZ]getrs", "handle handle, operation trans, size n nrhs, buffer A, size lda, buffer devIpiv B, size ldb, buffer devInfo", "A n n, B n nrhs"},
    {"cusolverDn[SDCZ]potrf", "handle handle, choice uplo, size n, buffer A, size lda, buffer Workspace, size Lwork, buffer devInfo", "A n n"},
    {"cusolverDn[SDCZ]potrs", "handle handle, choice uplo, size n nrhs, buffer A, size lda, buffer B, size ldb, buffer devInfo", "A n n, B n nrhs"},
    {"cusolverDn[SDCZ]geqrf", "handle handle, size m n, buffer A, size lda, buffer TAU Workspace, size Lwork, buffer devInfo", "A m n"},
    {"cusolverDn[SDCZ]gesvd", "handle handle, letter jobu jobvt, size m n, buffer A, size lda, buffer S U, size ldu, buffer VT, size ldvt, buffer work, size lwork", "A m n"},
    {"cusolverDn[SDCZ]gesvd_bufferSize", "handle handle, size m n"},
    {"cusolverDn[SD]syevd|cusolverDn[CZ]heevd", "handle handle, choice jobz uplo, size n, buffer A, size lda, buffer W work, size lwork, buffer info", "A n n"},
    {"cusolverDn[SD]syevd_bufferSize|cusolverDn[CZ]heevd_bufferSize", "handle handle, choice jobz uplo, size n, buffer A, size lda", "A n n"},
    {"cusolverDn[SD]syevjBatched_bufferSize|cusolverDn[CZ]heevjBatched_bufferSize", "handle handle, choice jobz uplo, size n, buffer A, size lda, buffer W, pointer lwork params, size batchSize", "A n n"},
    {"cusolverDn[SD]ormqr_bufferSize|cusolverDn[CZ]unmqr_bufferSize", "handle handle, choice side, operation trans, size m n k, buffer A, size lda, buffer tau C, size ldc", "C m n"},
    {"cusolverDn[SDCZ]gesvdj_bufferSize", "handle handle, choice jobz econ, size m n, buffer A, size lda", "A m n"},
    {"cusolverDnXsyevBatched", "handle handle, pointer params, choice jobz uplo, wide n, type dataTypeA, buffer A, wide lda, type dataTypeW, buffer W, type computeType, buffer bufferOnDevice, wide workspaceInBytesOnDevice, pointer bufferOnHost, wide workspaceInBytesOnHost, buffer info, wide batchSize", "A n n"},
    {"cusolverDnXsyevBatched_bufferSize", "handle handle, pointer params, choice jobz uplo, wide n, type dataTypeA, buffer A, wide lda, type dataTypeW, buffer W, type computeType, pointer workspaceInBytesOnDevice workspaceInBytesOnHost, wide batchSize", "A n n"},
    {"cusolverDnXsyevd|cusolverDnXsyevd_bufferSize", "handle handle, pointer params, choice jobz uplo, wide n, type dataTypeA, buffer A, wide lda", "A n n"},

    {"curandGenerate|curandGenerateUniform|curandGenerateUniformDouble|curandGenerate*Normal|curandGenerate*NormalDouble", "handle generator, buffer outputPtr, wide n"},

    {"ncclCommInitRank|ncclCommInitRankConfig", "pointer comm, size nranks"},
    {"ncclCommInitAll", "pointer comm, size ndev, pointer devlist"},
    {"ncclCommGetAsyncError", "pointer comm asyncError"},
    {"ncclAllReduce|ncclReduceScatter|ncclAllReduceConfig|ncclReduceScatterConfig",  "buffer sendbuff recvbuff, wide count, choice datatype op, pointer comm stream"},
    {"ncclReduce|ncclReduceConfig",  "buffer sendbuff recvbuff, wide count, choice datatype op root, pointer comm stream"},
    {"ncclBcast", "buffer buff, wide count, choice datatype root, pointer comm stream"},
    {"ncclAlltoAll|ncclAlltoAllConfig", "buffer sendbuff recvbuff, wide count, choice datatype, pointer comm stream"},
    {"ncclBroadcast|ncclGather|ncclScatter|ncclBroadcastConfig|ncclGatherConfig|ncclScatterConfig",  "buffer sendbuff recvbuff, wide count, choice datatype root, pointer comm stream"},
    {"ncclAllGather|ncclAllGatherConfig",  "buffer sendbuff recvbuff, wide sendcount, choice datatype, pointer comm stream"},
    {"ncclPutSignal", "buffer localbuff, wide count, choice datatype peer, pointer peerWin, wide peerWinOffset"},
    {"ncclSend|ncclRecv", "buffer buff, wide count, choice datatype peer, pointer comm stream"},
});
// clang-format on

std::vector<std::vector<std::string_view>> groups_in(std::string_view list) {
  std::vector<std::vector<std::string_view>> groups;
  for (const std::string_view group : split(list, ",")) {
    if (!group.empty()) groups.push_back(split(trim(group), " "));
  }
  return groups;
}

LibrarySignature parsed(const Row& row) {
  LibrarySignature signature;
  for (const auto& words : groups_in(row.parameters)) {
    const auto kind = static_cast<ParameterKind>(std::ranges::find(kKindNames, words.front()) - kKindNames.begin());
    for (const std::string_view name : std::span(words).subspan(1)) signature.parameters.push_back({name, kind});
  }
  for (const auto& words : groups_in(row.matrices))
    signature.matrices.push_back({words.at(0), words.at(1), words.at(2), words.size() > 3 ? words[3] : ""});
  return signature;
}

}  // namespace

LibrarySignature signature_of(std::string_view symbol) {
  const std::string name(plain_function_name(symbol));
  for (const Row& row : kRows) {
    for (const std::string_view pattern : split(row.functions, "|")) {
      if (fnmatch(std::string(pattern).c_str(), name.c_str(), 0) == 0) return parsed(row);
    }
  }
  return {};
}

std::vector<std::string_view> signature_patterns() {
  std::vector<std::string_view> patterns;
  for (const Row& row : kRows) std::ranges::copy(split(row.functions, "|"), std::back_inserter(patterns));
  return patterns;
}

}  // namespace cudaguard
