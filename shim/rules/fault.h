// Faults inside kernels. They surface in a later call, and then in every call.
#pragma once

#include <optional>

#include "gpu/core_dump.h"
#include "gpu/nvml.h"
#include "report/finding.h"
#include "state/stream_record.h"

namespace cudaguard {

struct FaultEvent {
  int error = 0;
  const Device* device = nullptr;
  const Stack* noticed_at = nullptr;
  std::vector<StreamHistory> streams;
  Health health;
  std::optional<CoreDump> core;
  const Stack* warned_of = nullptr;  // the launch or replay whose bad pointer has had its own report
};

// A fault ends the use of CUDA in the whole process, so there is one.
constexpr const char* kFaultCause = "fault";

Finding explain_fault(const FaultEvent& fault);

// Stands for a later failure, which is only counted.
Finding fault_consequence();

}  // namespace cudaguard
