// The errors up to CUDA 13.5 that the runtime of 13.0, the oldest toolkit that builds this project, does not name.
#pragma once

#include <array>
#include <string_view>

namespace cudaguard {

struct NewerError {
  int code;
  std::string_view in_driver;  // this and the next: empty if that API lacks it
  std::string_view in_runtime;
  std::string_view message;
};

constexpr auto kNewerErrors = std::to_array<NewerError>({
    {10, "", "cudaErrorVersionTranslation",
     "Driver is newer than runtime and returned parameters the runtime cannot process"},
    {47, "CUDA_ERROR_MULTICAST_RESOURCE_FULL", "", "no hardware resource is left to bind memory to a multicast object"},
    {202, "CUDA_ERROR_CONTEXT_ALREADY_CURRENT", "", "context already current"},
    {227, "CUDA_ERROR_INSUFFICIENT_LOADER_VERSION", "cudaErrorInsufficientLoaderVersion",
     "Loader version is insufficient for fatbin"},
    {916, "CUDA_ERROR_KEY_ROTATION", "", "the keys of confidential computing could not be rotated"},
    {917, "CUDA_ERROR_STREAM_DETACHED", "cudaErrorStreamDetached",
     "API call not permitted since the green context associated with the stream has been destroyed"},
    {918, "CUDA_ERROR_GRAPH_RECAPTURE_FAILURE", "cudaErrorGraphRecaptureFailure",
     "recapturing to the source graph failed and had to be terminated"},
    {919, "CUDA_ERROR_FABRIC_NOT_READY", "cudaErrorFabricNotReady",
     "GPU fabric is not ready within the probe wait budget"},
});

}  // namespace cudaguard
