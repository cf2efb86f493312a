// Graph captures and replays.
#pragma once

#include "report/finding.h"
#include "state/graphs.h"

namespace cudaguard {

struct CaptureFailure {
  std::string call;
  int error = 0;
  pid_t thread = 0;
  std::optional<Capture> capture;  // as it was before this call
};

Finding explain_capture_failure(const CaptureFailure& failure);

Finding missed_kernel(const std::string& kernel_symbol, const Capture& capture);

std::optional<Finding> check_replay(const Graph& graph);

}  // namespace cudaguard
