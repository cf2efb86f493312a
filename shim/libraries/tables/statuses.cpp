#include "libraries/tables/statuses.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace cudaguard {
namespace {

using enum Library;
using enum StatusKind;

// clang-format off
constexpr std::string_view kLookEarlier = "look for an earlier CUDA error, since a kernel that has faulted makes every later call fail";
constexpr std::string_view kCheckStart = "check that memory is not short, that the driver is new enough for this release, and that the handle was created";
constexpr std::string_view kOneRelease = "install all parts of cuDNN from one release; cudaguard doctor --python finds the stray one";
constexpr std::string_view kOtherRelease = "use a release of the library that supports this GPU, or types that the GPU has";
constexpr std::string_view kContiguous = "make the tensors contiguous, and split any that has 2^31 elements or more";
constexpr std::string_view kInstallCompilers = "install the NVRTC and nvJitLink of the library's CUDA release where the loader finds them";
constexpr std::string_view kLicence = "install the library again from NVIDIA's own packages";

constexpr auto kStatuses = std::to_array<LibraryStatus>({
    {cublas, 1, "CUBLAS_STATUS_NOT_INITIALIZED", other, "the handle is not valid, or cuBLAS could not start", kCheckStart, "the library was not initialized"},
    {cublas, 3, "CUBLAS_STATUS_ALLOC_FAILED", no_memory, "cuBLAS could not allocate its own memory", "", "the resource allocation failed"},
    {cublas, 7, "CUBLAS_STATUS_INVALID_VALUE", bad_argument, "an argument is not valid, most often a negative size or a leading dimension that is too small", "", "an unsupported value or parameter was passed to the function|had an illegal value"},
    {cublas, 8, "CUBLAS_STATUS_ARCH_MISMATCH", unsupported, "the call needs a feature that this GPU lacks", kOtherRelease, "requires an architectural feature absent from the device"},
    {cublas, 11, "CUBLAS_STATUS_MAPPING_ERROR", other, "a copy or another access to GPU memory failed", kLookEarlier, "an access to gpu memory space failed"},
    {cublas, 13, "CUBLAS_STATUS_EXECUTION_FAILED", other, "a kernel of cuBLAS could not be launched", kLookEarlier, "the function failed to launch on the gpu"},
    {cublas, 14, "CUBLAS_STATUS_INTERNAL_ERROR", other, "a CUDA call inside cuBLAS failed", "", "an internal operation failed"},
    {cublas, 15, "CUBLAS_STATUS_NOT_SUPPORTED", unsupported, "cuBLAS has no kernel for this combination of types, layout, alignment and GPU", "", "the requested functionality is not supported"},
    {cublas, 16, "CUBLAS_STATUS_LICENSE_ERROR", other, "a licence check failed", kLicence},
    {cudnn, 1, "CUDNN_STATUS_NOT_INITIALIZED", other, "cuDNN could not start, or the handle is not valid", kCheckStart},
    {cudnn, 2, "CUDNN_STATUS_ALLOC_FAILED", no_memory, "cuDNN could not allocate its own memory"},
    {cudnn, 3, "CUDNN_STATUS_BAD_PARAM", bad_argument, "an argument or a descriptor is not valid, or the descriptors do not agree in shape or type"},
    {cudnn, 4, "CUDNN_STATUS_INTERNAL_ERROR", other, "a CUDA call inside cuDNN failed, often for lack of memory"},
    {cudnn, 5, "CUDNN_STATUS_INVALID_VALUE", bad_argument, "an argument is not valid"},
    {cudnn, 6, "CUDNN_STATUS_ARCH_MISMATCH", unsupported, "this release of cuDNN does not support the GPU", kOtherRelease},
    {cudnn, 7, "CUDNN_STATUS_MAPPING_ERROR", other, "a texture could not be bound", kLookEarlier},
    {cudnn, 8, "CUDNN_STATUS_EXECUTION_FAILED", other, "a kernel of cuDNN could not be launched", kLookEarlier},
    {cudnn, 9, "CUDNN_STATUS_NOT_SUPPORTED", unsupported, "cuDNN has no kernel for these shapes, strides and types", kContiguous},
    {cudnn, 10, "CUDNN_STATUS_LICENSE_ERROR", other, "a licence check failed", kLicence},
    {cudnn, 11, "CUDNN_STATUS_RUNTIME_PREREQUISITE_MISSING", other, "a library that cuDNN loads at run time is missing", kInstallCompilers},
    {cudnn, 12, "CUDNN_STATUS_RUNTIME_IN_PROGRESS", answer, "work on the stream has not finished yet"},
    {cudnn, 13, "CUDNN_STATUS_RUNTIME_FP_OVERFLOW", answer, "a kernel met a floating-point overflow", "scale the inputs, or compute in a wider type"},
    {cudnn, 14, "CUDNN_STATUS_VERSION_MISMATCH", other, "cuDNN's sub-libraries are from different releases", kOneRelease},
    {cudnn, 1001, "CUDNN_STATUS_NOT_INITIALIZED", other, "cuDNN could not start, or the handle is not valid", kCheckStart},
    {cudnn, 1002, "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH", other, "cuDNN's sub-libraries are from different releases", kOneRelease, "cudnn version incompatibility|loaded runtime cudnn library"},
    {cudnn, 1003, "CUDNN_STATUS_SERIALIZATION_VERSION_MISMATCH", other, "the saved plan was written by another release of cuDNN", "build the plan again with this release"},
    {cudnn, 1004, "CUDNN_STATUS_DEPRECATED", answer, "the function works, but will be removed", "move to the graph API"},
    {cudnn, 1005, "CUDNN_STATUS_LICENSE_ERROR", other, "a licence check failed", kLicence},
    {cudnn, 1006, "CUDNN_STATUS_RUNTIME_IN_PROGRESS", answer, "work on the stream has not finished yet"},
    {cudnn, 1007, "CUDNN_STATUS_RUNTIME_FP_OVERFLOW", answer, "a kernel met a floating-point overflow", "scale the inputs, or compute in a wider type"},
    {cudnn, 1008, "CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED", other, "one of cuDNN's sub-libraries is missing or could not be loaded", kOneRelease},
    {cudnn, 2000, "CUDNN_STATUS_BAD_PARAM", bad_argument, "an argument or a descriptor is not valid, or the descriptors do not agree in shape or type"},
    {cudnn, 2001, "CUDNN_STATUS_INVALID_VALUE", bad_argument, "an argument is not valid"},
    {cudnn, 2002, "CUDNN_STATUS_BAD_PARAM_NULL_POINTER", bad_argument, "a pointer is null", "check that each buffer was allocated; an empty tensor has a null pointer"},
    {cudnn, 2003, "CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER", bad_argument, "a buffer is less aligned than its descriptor says", "copy the view to a buffer of its own, which is aligned"},
    {cudnn, 2004, "CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED", bad_argument, "a descriptor was used before it was finalised", "call cudnnBackendFinalize on it first, and check that it succeeds"},
    {cudnn, 2005, "CUDNN_STATUS_BAD_PARAM_OUT_OF_BOUND", bad_argument, "a value is out of its range"},
    {cudnn, 2006, "CUDNN_STATUS_BAD_PARAM_SIZE_INSUFFICIENT", bad_argument, "a buffer, usually the workspace, is too small", "ask cuDNN for the size again whenever shapes change"},
    {cudnn, 2007, "CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH", bad_argument, "the stream and the handle belong to different contexts", "keep one handle for each GPU, and give it only that GPU's streams"},
    {cudnn, 2008, "CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH", bad_argument, "the tensors' shapes do not agree"},
    {cudnn, 2009, "CUDNN_STATUS_BAD_PARAM_DUPLICATED_ENTRIES", bad_argument, "a list has the same entry twice, such as two tensors with one id"},
    {cudnn, 2010, "CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE", bad_argument, "an attribute was given with the wrong type"},
    {cudnn, 2011, "CUDNN_STATUS_BAD_PARAM_CUDA_GRAPH_MISMATCH", bad_argument, "the CUDA graph is not the one that this plan filled"},
    {cudnn, 2012, "CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE", bad_argument, "a descriptor is of the wrong kind"},
    {cudnn, 3000, "CUDNN_STATUS_NOT_SUPPORTED", unsupported, "cuDNN has no kernel for these shapes, strides and types", kContiguous, "unable to find an engine to execute this computation|unable to find a valid cudnn algorithm|no execution plans support the graph|no valid execution plans built"},
    {cudnn, 3001, "CUDNN_STATUS_NOT_SUPPORTED_GRAPH_PATTERN", unsupported, "no engine can fuse this graph of operations", "split the graph into smaller ones"},
    {cudnn, 3002, "CUDNN_STATUS_NOT_SUPPORTED_SHAPE", unsupported, "no engine takes these shapes", kContiguous},
    {cudnn, 3003, "CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE", unsupported, "no engine takes these data types"},
    {cudnn, 3004, "CUDNN_STATUS_NOT_SUPPORTED_LAYOUT", unsupported, "no engine takes these strides", kContiguous},
    {cudnn, 3005, "CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER", unsupported, "the driver is too old for this feature", "update the driver"},
    {cudnn, 3006, "CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART", unsupported, "this cuDNN was built for a CUDA that lacks the feature", kOtherRelease},
    {cudnn, 3007, "CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH", unsupported, "the engine or this release does not support the GPU", kOtherRelease},
    {cudnn, 3008, "CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING", unsupported, "a library that cuDNN loads at run time is missing", kInstallCompilers},
    {cudnn, 3009, "CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE", unsupported, "the sub-library that has this engine is not installed", kOneRelease},
    {cudnn, 3010, "CUDNN_STATUS_NOT_SUPPORTED_SHARED_MEMORY_INSUFFICIENT", unsupported, "the engine needs more shared memory than this GPU has"},
    {cudnn, 3011, "CUDNN_STATUS_NOT_SUPPORTED_PADDING", unsupported, "no engine takes this padding", "pad the input yourself"},
    {cudnn, 3012, "CUDNN_STATUS_NOT_SUPPORTED_BAD_LAUNCH_PARAM", unsupported, "the tensors are too large for the engine's launch", kContiguous},
    {cudnn, 3013, "CUDNN_STATUS_NOT_SUPPORTED_CUDA_GRAPH_NATIVE_API", unsupported, "the engine cannot fill a CUDA graph itself", "capture its stream instead"},
    {cudnn, 3014, "CUDNN_STATUS_NOT_SUPPORTED_INVALID_DYNAMIC_SHAPE", unsupported, "the plan cannot run with these dynamic shapes", "build a plan for these shapes"},
    {cudnn, 4000, "CUDNN_STATUS_INTERNAL_ERROR", other, "something inside cuDNN failed, often for lack of memory"},
    {cudnn, 4001, "CUDNN_STATUS_INTERNAL_ERROR_COMPILATION_FAILED", other, "a kernel could not be compiled at run time", kInstallCompilers},
    {cudnn, 4002, "CUDNN_STATUS_INTERNAL_ERROR_UNEXPECTED_VALUE", other, "a check of cuDNN's own failed"},
    {cudnn, 4003, "CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED", no_memory, "cuDNN could not allocate host memory", "free host memory, or raise the limit on pinned memory"},
    {cudnn, 4004, "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", no_memory, "cuDNN could not allocate GPU memory"},
    {cudnn, 4005, "CUDNN_STATUS_INTERNAL_ERROR_BAD_LAUNCH_PARAM", other, "cuDNN computed a launch that is not valid", kContiguous},
    {cudnn, 4006, "CUDNN_STATUS_INTERNAL_ERROR_TEXTURE_CREATION_FAILED", other, "a texture could not be made", kLookEarlier},
    {cudnn, 5000, "CUDNN_STATUS_EXECUTION_FAILED", other, "a kernel of cuDNN could not be launched", kLookEarlier},
    {cudnn, 5001, "CUDNN_STATUS_EXECUTION_FAILED_CUDA_DRIVER", other, "a driver call inside cuDNN failed", kLookEarlier},
    {cudnn, 5002, "CUDNN_STATUS_EXECUTION_FAILED_CUBLAS", other, "a cuBLAS call inside cuDNN failed", kLookEarlier},
    {cudnn, 5003, "CUDNN_STATUS_EXECUTION_FAILED_CUDART", other, "a runtime call inside cuDNN failed", kLookEarlier},
    {cudnn, 5004, "CUDNN_STATUS_EXECUTION_FAILED_CURAND", other, "a cuRAND call inside cuDNN failed", kLookEarlier},
    {cufft, 1, "CUFFT_INVALID_PLAN", bad_argument, "the plan was never made, or was destroyed", "check the status of the call that made the plan"},
    {cufft, 2, "CUFFT_ALLOC_FAILED", no_memory, "the plan's work area does not fit", "use a smaller batch, destroy or uncache plans that are no longer needed, or pad to sizes with small prime factors"},
    {cufft, 3, "CUFFT_INVALID_TYPE", bad_argument, "the type of transform is not valid"},
    {cufft, 4, "CUFFT_INVALID_VALUE", bad_argument, "a pointer is null or misaligned, or another argument is not valid"},
    {cufft, 5, "CUFFT_INTERNAL_ERROR", other, "something inside cuFFT failed: memory is short, a kernel has faulted, or this release does not know the GPU"},
    {cufft, 6, "CUFFT_EXEC_FAILED", other, "a kernel of cuFFT could not be launched", kLookEarlier},
    {cufft, 7, "CUFFT_SETUP_FAILED", other, "cuFFT could not start", kCheckStart},
    {cufft, 8, "CUFFT_INVALID_SIZE", bad_argument, "a size or the batch is zero, negative or too large, or is no power of two in half precision"},
    {cufft, 9, "CUFFT_UNALIGNED_DATA", bad_argument, "a buffer is misaligned", "copy the view to a buffer of its own, which is aligned"},
    {cufft, 10, "CUFFT_INCOMPLETE_PARAMETER_LIST", bad_argument, "an argument is missing"},
    {cufft, 11, "CUFFT_INVALID_DEVICE", bad_argument, "the plan was made on another GPU", "make a plan on each GPU"},
    {cufft, 12, "CUFFT_PARSE_ERROR", other, "cuFFT's database of plans is damaged", "install cuFFT again"},
    {cufft, 13, "CUFFT_NO_WORKSPACE", bad_argument, "the plan has no work area", "call cufftSetWorkArea, since automatic allocation is off"},
    {cufft, 14, "CUFFT_NOT_IMPLEMENTED", unsupported, "cuFFT does not implement this transform"},
    {cufft, 15, "CUFFT_LICENSE_ERROR", other, "a licence check failed", kLicence},
    {cufft, 16, "CUFFT_NOT_SUPPORTED", unsupported, "cuFFT does not support this transform with these types and strides"},
    {cufft, 17, "CUFFT_MISSING_DEPENDENCY", other, "a library that cuFFT loads at run time is missing", kInstallCompilers},
    {cufft, 18, "CUFFT_NVRTC_FAILURE", other, "NVRTC could not compile a kernel", kInstallCompilers},
    {cufft, 19, "CUFFT_NVJITLINK_FAILURE", other, "nvJitLink could not link a kernel", kInstallCompilers},
    {cufft, 20, "CUFFT_NVSHMEM_FAILURE", other, "an NVSHMEM call failed", "run with NVSHMEM_DEBUG=WARN for its reason"},
    {cusparse, 1, "CUSPARSE_STATUS_NOT_INITIALIZED", other, "the handle is not valid, or cuSPARSE could not start", kCheckStart},
    {cusparse, 2, "CUSPARSE_STATUS_ALLOC_FAILED", no_memory, "cuSPARSE could not allocate its own memory"},
    {cusparse, 3, "CUSPARSE_STATUS_INVALID_VALUE", bad_argument, "an argument is not valid, or the operands do not agree in shape", "check that the operands' dimensions agree after any transposition, and that each descriptor has the sizes and types of its buffers"},
    {cusparse, 4, "CUSPARSE_STATUS_ARCH_MISMATCH", unsupported, "the call needs a feature that this GPU lacks", kOtherRelease},
    {cusparse, 5, "CUSPARSE_STATUS_MAPPING_ERROR", other, "an access to GPU memory failed", kLookEarlier},
    {cusparse, 6, "CUSPARSE_STATUS_EXECUTION_FAILED", other, "a kernel of cuSPARSE could not be launched", kLookEarlier},
    {cusparse, 7, "CUSPARSE_STATUS_INTERNAL_ERROR", other, "a CUDA call inside cuSPARSE failed, often because indices are unsorted or out of range", "check that the indices are sorted, in range and in GPU memory"},
    {cusparse, 8, "CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED", unsupported, "the function does not take this type of matrix", "set the type to CUSPARSE_MATRIX_TYPE_GENERAL"},
    {cusparse, 9, "CUSPARSE_STATUS_ZERO_PIVOT", answer, "the matrix has a zero on its diagonal", "reorder the matrix, or boost its diagonal"},
    {cusparse, 10, "CUSPARSE_STATUS_NOT_SUPPORTED", unsupported, "cuSPARSE has no kernel for this combination of formats, types and algorithm"},
    {cusparse, 11, "CUSPARSE_STATUS_INSUFFICIENT_RESOURCES", unsupported, "the problem is too large for this algorithm or for 32-bit indices", "split the product, or choose an algorithm that needs less memory", "insufficient resources when calling"},
    {cusolver, 1, "CUSOLVER_STATUS_NOT_INITIALIZED", other, "the handle is not valid, or cuSOLVER could not start", kCheckStart},
    {cusolver, 2, "CUSOLVER_STATUS_ALLOC_FAILED", no_memory, "cuSOLVER could not allocate its own memory"},
    {cusolver, 3, "CUSOLVER_STATUS_INVALID_VALUE", bad_argument, "a size, a leading dimension or the workspace is not valid, or the matrix is too large for the 32-bit interface"},
    {cusolver, 4, "CUSOLVER_STATUS_ARCH_MISMATCH", unsupported, "the call needs a feature that this GPU lacks", kOtherRelease},
    {cusolver, 5, "CUSOLVER_STATUS_MAPPING_ERROR", other, "an access to GPU memory failed", kLookEarlier},
    {cusolver, 6, "CUSOLVER_STATUS_EXECUTION_FAILED", other, "a kernel of cuSOLVER failed, which NaN in the matrix can cause", "check the matrix for NaN and infinity, and look for an earlier CUDA error"},
    {cusolver, 7, "CUSOLVER_STATUS_INTERNAL_ERROR", other, "a CUDA call inside cuSOLVER failed; when a handle is created, memory is usually short"},
    {cusolver, 8, "CUSOLVER_STATUS_MATRIX_TYPE_NOT_SUPPORTED", unsupported, "the function does not take this type of matrix", "set the type to CUSPARSE_MATRIX_TYPE_GENERAL"},
    {cusolver, 9, "CUSOLVER_STATUS_NOT_SUPPORTED", unsupported, "cuSOLVER does not support this combination of arguments"},
    {cusolver, 10, "CUSOLVER_STATUS_ZERO_PIVOT", answer, "the factorisation met a zero pivot", "reorder the matrix, or boost its diagonal"},
    {cusolver, 11, "CUSOLVER_STATUS_INVALID_LICENSE", other, "a licence check failed", kLicence},
    {cusolver, 12, "CUSOLVER_STATUS_IRS_PARAMS_NOT_INITIALIZED", bad_argument, "the refinement solver's parameters were not created"},
    {cusolver, 13, "CUSOLVER_STATUS_IRS_PARAMS_INVALID", bad_argument, "a parameter of the refinement solver is not valid"},
    {cusolver, 14, "CUSOLVER_STATUS_IRS_PARAMS_INVALID_PREC", bad_argument, "the refinement solver's precisions are not set or do not fit together"},
    {cusolver, 15, "CUSOLVER_STATUS_IRS_PARAMS_INVALID_REFINE", bad_argument, "the refinement method is not set or not valid"},
    {cusolver, 16, "CUSOLVER_STATUS_IRS_PARAMS_INVALID_MAXITER", bad_argument, "the refinement solver's limit on iterations is not valid"},
    {cusolver, 20, "CUSOLVER_STATUS_IRS_INTERNAL_ERROR", other, "something inside the refinement solver failed"},
    {cusolver, 21, "CUSOLVER_STATUS_IRS_NOT_SUPPORTED", unsupported, "the refinement solver does not support this configuration"},
    {cusolver, 22, "CUSOLVER_STATUS_IRS_OUT_OF_RANGE", bad_argument, "a value does not fit the refinement solver's lower precision", "scale the matrix, or choose a wider lowest precision"},
    {cusolver, 23, "CUSOLVER_STATUS_IRS_NRHS_NOT_SUPPORTED_FOR_REFINE_GMRES", unsupported, "GMRES refinement takes one right-hand side only", "solve for one at a time, or use classical refinement"},
    {cusolver, 25, "CUSOLVER_STATUS_IRS_INFOS_NOT_INITIALIZED", bad_argument, "the refinement solver's information structure was not created"},
    {cusolver, 26, "CUSOLVER_STATUS_IRS_INFOS_NOT_DESTROYED", bad_argument, "parameters were destroyed before the information structures that use them", "destroy those first"},
    {cusolver, 30, "CUSOLVER_STATUS_IRS_MATRIX_SINGULAR", other, "the matrix is singular", "use a least-squares solver"},
    {cusolver, 31, "CUSOLVER_STATUS_INVALID_WORKSPACE", bad_argument, "the workspace is too small", "ask the _bufferSize function again whenever sizes change"},
    {curand, 100, "CURAND_STATUS_VERSION_MISMATCH", other, "the header and the library are from different releases", "build and run with one toolkit"},
    {curand, 101, "CURAND_STATUS_NOT_INITIALIZED", other, "the generator was not created", kCheckStart},
    {curand, 102, "CURAND_STATUS_ALLOCATION_FAILED", no_memory, "the generator's state does not fit"},
    {curand, 103, "CURAND_STATUS_TYPE_ERROR", bad_argument, "the call does not apply to this type of generator"},
    {curand, 104, "CURAND_STATUS_OUT_OF_RANGE", bad_argument, "an argument is out of range"},
    {curand, 105, "CURAND_STATUS_LENGTH_NOT_MULTIPLE", bad_argument, "the count is odd for a normal distribution, or no multiple of a quasi-random generator's dimensions", "round the count and the buffer up"},
    {curand, 106, "CURAND_STATUS_DOUBLE_PRECISION_REQUIRED", unsupported, "the GPU has no double precision"},
    {curand, 201, "CURAND_STATUS_LAUNCH_FAILURE", other, "a kernel of cuRAND could not be launched", kLookEarlier},
    {curand, 202, "CURAND_STATUS_PREEXISTING_FAILURE", other, "an earlier CUDA error was still pending when cuRAND was called", kLookEarlier},
    {curand, 203, "CURAND_STATUS_INITIALIZATION_FAILED", other, "CUDA could not start", kCheckStart},
    {curand, 204, "CURAND_STATUS_ARCH_MISMATCH", unsupported, "the call needs a feature that this GPU lacks", kOtherRelease},
    {curand, 999, "CURAND_STATUS_INTERNAL_ERROR", other, "something inside cuRAND failed"},
    {nccl, 1, "ncclUnhandledCudaError", other, "a CUDA call inside NCCL failed, perhaps on another rank", "merge the logs of all ranks with cudaguard report, which puts the first cause first", "unhandled cuda error"},
    {nccl, 2, "ncclSystemError", other, "a socket, shared memory or the network failed", "check that /dev/shm is large enough (in Docker, --shm-size), and that NCCL_SOCKET_IFNAME names an interface that reaches the other ranks", "unhandled system error"},
    {nccl, 3, "ncclInternalError", other, "a check of NCCL's own failed", "check that every rank has the same release of NCCL and the same NCCL_ variables; NCCL_DEBUG=INFO says more", "internal error - please report this issue"},
    {nccl, 4, "ncclInvalidArgument", bad_argument, "an argument is not valid, such as a rank out of range or a null communicator"},
    {nccl, 5, "ncclInvalidUsage", other, "the ranks do not agree, or two of them use one GPU", "check that each rank has its own GPU, and that all make the same calls in the same order", "invalid usage run with nccl_debug"},
    {nccl, 6, "ncclRemoteError", other, "another rank exited, or the network failed", "look at the rank that failed first: cudaguard report merges the logs of all", "remote process exited or there was a network error"},
    {nccl, 7, "ncclInProgress", answer, "the non-blocking call has not finished yet"},
    {nccl, 8, "ncclTimeout", other, "the other ranks did not answer in time", "look for a rank that died, or that makes other calls: cudaguard report merges the logs of all"},
});
// clang-format on

const LibraryStatus* exact_status(Library library, int code) {
  const auto* found = std::ranges::find_if(
      kStatuses, [&](const LibraryStatus& status) { return status.library == library && status.code == code; });
  return found != kStatuses.end() ? found : nullptr;
}

}  // namespace

std::span<const LibraryStatus> library_statuses() { return kStatuses; }

const LibraryStatus* find_status(Library library, int code) {
  constexpr int kCodesInCategory = 1000;
  const LibraryStatus* exact = exact_status(library, code);
  return exact == nullptr && library == cudnn ? exact_status(library, code / kCodesInCategory * kCodesInCategory)
                                              : exact;
}

std::string_view fix_for(const LibraryStatus& status) {
  if (!status.fix.empty()) return status.fix;
  switch (status.kind) {
    case bad_argument: return "compare the arguments with what the library's manual asks of this function";
    case unsupported: return "choose types, a layout or an algorithm that the library's manual lists for this function";
    case no_memory: return "leave the library some memory outside a framework's pool, and create its handles once";
    case answer: return "ask again later";
    default: return "check that memory is not short, and look for an earlier CUDA error";
  }
}

std::string status_text(Library library, int code) {
  const LibraryStatus* status = exact_status(library, code);
  return status != nullptr ? text("{} ({})", status->name, code) : text("status {}", code);
}

}  // namespace cudaguard
