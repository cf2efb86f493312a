// A probe is one question that is asked of instrumented launches. It brings its patches, its job and its verdict.
#pragma once

#include "instrument/coverage.h"
#include "instrument/subject.h"

namespace cudaguard {

// All that a probe does to the GPU of one context, which is quiet meanwhile. A test stands in with the host's memory.
class GpuLink {
 public:
  struct Pinned {
    void* host = nullptr;  // null if there is no room
    CUdeviceptr device = 0;
  };

  virtual ~GpuLink() = default;
  virtual Pinned pin(size_t bytes) = 0;

  // Queued on the stream; if that is null, on the link's own, which `wait` waits for.
  virtual bool clear(CUdeviceptr start, size_t bytes, CUstream stream) = 0;
  virtual bool copy(uintptr_t to, uintptr_t from, size_t bytes, CUstream stream) = 0;
  virtual bool wait() = 0;
};

// What the probes learnt of one subject.
struct Measurement {
  Outcome outcome = Outcome::no_tool;
  bool has_strayed = true;  // it touched more than its arguments' buffers, or may have
  std::optional<LaunchRun> run{};
  std::vector<AccessSample> strays{};  // some of its accesses outside those buffers
};

// The accesses' part of a job has no fixed end, so there is room before it.
constexpr size_t kRoomBeforeJob = 256;

// All probes share a launch and the block at `Subject::job`. Each keeps to a part of it, whose offset its patches know.
class Probe {
 public:
  virtual ~Probe() = default;
  [[nodiscard]] virtual size_t end_of_job(size_t buffers) const = 0;

  // These are about to be prepared, and will run together.
  virtual void expect(std::span<const Subject> /*subjects*/) {}

  // Given the stream of the job's one launch, it puts its work there and need not wait.
  virtual bool prepare(const Subject& subject, CUstream of_launch) = 0;

  // The subject has run, or faulted. `sharers` are all subjects of a replay whose kernels share jobs.
  virtual void judge(const Subject& subject, std::span<const Subject> sharers, Measurement& measured) = 0;
};

// An instruction takes one patch, so if two kinds need the same one, the later kind's function does the work of both.
struct ProbeKind {
  const void* patch_code;
  std::span<const sanitizer::Patch> patches;
  std::unique_ptr<Probe> (*make)(GpuLink& gpu);  // null if there is no room
  bool reads_code = false;
  // Both are null if it patches every module. The second decides for a module that is in a graph.
  bool (*patches_launch)(const Subject& launch) = nullptr;
  bool (*patches_graphs_of)(Author author) = nullptr;
};

}  // namespace cudaguard
