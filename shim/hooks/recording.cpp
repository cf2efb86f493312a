#include "hooks/recording.h"

#include "gpu/driver.h"

namespace cudaguard {

// The driver is asked every time: a capture may begin unseen, and a marker must never get into a graph.
std::optional<uint64_t> capture_of(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t id = 0;
  if (!driver().capture_info(stream, &status, &id))
    return stream == CU_STREAM_LEGACY ? std::optional(id) : std::nullopt;
  return status != CU_STREAM_CAPTURE_STATUS_NONE ? std::optional(id) : std::nullopt;
}

bool launches_block() {
  static const bool blocking = environment_value("CUDA_LAUNCH_BLOCKING") == "1";
  return blocking;
}

}  // namespace cudaguard
