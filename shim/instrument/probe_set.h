// The probes of one context, as one.
#pragma once

#include "instrument/probe.h"

namespace cudaguard {

// Before the first launch. It may be repeated.
void add_probe(const ProbeKind& kind);
std::vector<const ProbeKind*> probe_kinds();

class ProbeSet {
 public:
  ProbeSet(std::unique_ptr<GpuLink> gpu, std::span<const ProbeKind* const> kinds);

  // In the current context, which frees its memory. Null if there is no room.
  static std::shared_ptr<ProbeSet> create();

  // Room for any one subject. A graph needs more, and brings it.
  [[nodiscard]] CUdeviceptr own_job() const { return own_job_; }
  [[nodiscard]] size_t job_bytes(size_t buffers = kMostProbedBuffers) const;

  bool prepare(std::span<const Subject> subjects, CUstream of_launch);
  Measurement judge(const Subject& subject, std::span<const Subject> sharers);

 private:
  std::unique_ptr<GpuLink> gpu_;
  std::vector<std::unique_ptr<Probe>> probes_;
  CUdeviceptr own_job_ = 0;
};

}  // namespace cudaguard
