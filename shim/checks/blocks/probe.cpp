#include "checks/blocks/probe.h"

#include <map>

#include "checks/blocks/judge.h"
#include "checks/blocks/rules.h"
#include "diagnose/failures.h"
#include "frameworks/table.h"
#include "gpu/driver.h"
#include "instrument/measures.h"
#include "options/options.h"
#include "state/graphs.h"
#include "state/startup.h"
#include "support/address.h"
#include "support/hash.h"

namespace cudaguard {
namespace {

#include "blocks_patches.inc"

static_assert(kBlockJobOffset <= kRoomBeforeJob);

constexpr auto kLoggingPatches = [] {
  using enum sanitizer::Instruction;
  constexpr const char* kLanesMeet = "cudaguard_log_lanes_meet";
  constexpr const char* kUnmodelled = "cudaguard_log_unmodelled";
  return std::to_array<sanitizer::Patch>({
      {global_access, "cudaguard_log_global", true},
      {shared_access, "cudaguard_log_shared", true},
      {barrier, "cudaguard_log_barrier", true},
      {warp_barrier, "cudaguard_log_warp_barrier", true},
      {shuffle, kLanesMeet, true},
      {warpgroup_wait, kLanesMeet},
      {matrix_access, "cudaguard_log_matrix"},
      {async_copy, "cudaguard_log_async_copy"},
      {commit_copies, "cudaguard_log_commit"},
      {await_copies, "cudaguard_log_await_copies"},
      {bulk_load, "cudaguard_log_bulk_load"},
      {mbarrier, "cudaguard_log_mbarrier"},
      {copies_mbarrier, "cudaguard_log_copies_mbarrier"},
      {remote_shared_access, kUnmodelled},
      {cluster_arrival, kUnmodelled},
      {async_store, kUnmodelled},
      {async_reduction, kUnmodelled},
      {tensor_core_barrier, kUnmodelled},
      {shared_fill, kUnmodelled},
  });
}();

struct BlockHistory {
  uint32_t samples = 0;
  std::map<std::pair<CUmodule, uint32_t>, std::vector<KernelLine>> lines;  // each takes a run of the helper
};

// Little but shared memory is judged in a framework's kernel, and the log's patches cost half again as much to apply.
// With `--access all` they stay on, and serve the module's other kernels too.
bool has_nothing_to_log(const Subject& subject) {
  if (subject.shape.dynamic_shared != 0 || options().access == AccessChecks::all) return false;
  const std::optional<KernelLimits> limits = first_limits_of(subject.function, *subject.kernel);
  return limits && limits->static_shared == 0;
}

// A framework's users cannot mend what only may go wrong, and its kernels have run before they are captured.
bool is_searched_in_full(Author author) { return author < Author::framework || options().blocks == BlockChecks::all; }

// Empty if it is logged.
std::string_view why_not_logged(const Subject& subject) {
  if (subject.author_in_graphs && !is_searched_in_full(*subject.author_in_graphs))
    return "not logged, since its module is in a framework's graph";
  if (subject.is_in_graph() && (!subject.takes_one_node || subject.function == nullptr))
    return "not logged, as a graph's node that repeats another or has no marker";
  if (subject.is_routine) return "not logged, since a launch like it was";
  if (options().blocks == BlockChecks::all) return "";
  if (subject.arguments.author == Author::library) return "not logged, as NVIDIA's own";
  if (subject.arguments.author != Author::framework) return "";
  if (has_harmless_race(subject.kernel->symbol)) return "not logged, for a race that is known to be harmless";
  return has_nothing_to_log(subject) ? "not logged, as a framework's that has no shared memory" : "";
}

bool is_logged(const Subject& subject) { return why_not_logged(subject).empty(); }

std::string_view extent_text(BlockVerdict::Extent extent) {
  constexpr std::array kTexts{"judged", "judged until the log was full", "judged up to what is not modelled",
                              "not judged for races, since threads may signal through flags"};
  return kTexts.at(static_cast<size_t>(extent));
}

bool is_users_code(const Subject& subject) { return is_searched_in_full(subject.arguments.author); }

std::vector<KernelLine> lines_of_step(const BlockStep& step, const Subject& subject) {
  const std::pair place(subject.module, step.event.instruction);
  if (const Locked<BlockHistory> history(subject.kernel->slots); history->lines.contains(place))
    return history->lines[place];
  const std::vector<KernelLine> lines = subject.lines_of(step.event.instruction);
  return Locked<BlockHistory>(subject.kernel->slots)->lines[place] = lines;
}

// An unrolled loop has many pairs of instructions for one pair of lines.
void report_faults(std::vector<BlockFault> faults, const Subject& subject, BlockLaunch launch) {
  constexpr size_t kMostReports = 4;
  constexpr size_t kMostLookedUp = 64;
  if (!is_users_code(subject)) std::erase_if(faults, [](const BlockFault& fault) { return fault.is_within_warp(); });
  faults.resize(std::min(faults.size(), kMostLookedUp));
  std::set<std::string> causes;
  for (BlockFault& fault : faults) {
    for (BlockStep* step : {&fault.first, &fault.second}) step->lines = lines_of_step(*step, subject);
    if (!touches_shared(fault.first.event)) launch.buffer = buffer_at(fault.address);
    if (Finding finding = explain_block_fault(fault, launch); causes.insert(finding.cause).second)
      publish(std::move(finding));
    if (causes.size() == kMostReports) return;
  }
}

// A replay does not say which node it is, and a node may have been given another size since.
bool has_known_shared_size(const Subject& subject) {
  return std::ranges::all_of(subject.nodes, [&](const Work* node) {
    return node->shape.dynamic_shared == subject.shape.dynamic_shared && !arguments_may_be_edited(*node);
  });
}

class BlocksProbe : public Probe {
 public:
  struct Staging {
    std::array<BlockJob, kMostSubjectsAtOnce> jobs;
    std::array<AccessSample, kMostSubjectsAtOnce> past_shared;
    std::array<LoggedEvent, size_t{kLoggedBlocks} * kLogCapacity> events;
  };

  BlocksProbe(GpuLink& gpu, GpuLink::Pinned staging) : gpu_(gpu), pinned_(staging) {}

  [[nodiscard]] size_t end_of_job(size_t /*buffers*/) const override { return 0; }

  void expect(std::span<const Subject> subjects) override {
    logged_.clear();
    for (const Subject& subject : subjects) {
      if (is_logged(subject)) logged_.emplace(subject.job, Logged{logged_.size()});
    }
  }

  bool prepare(const Subject& subject, CUstream of_launch) override {
    return send_job(subject, of_launch) && (of_launch != nullptr || gpu_.wait());
  }

  void judge(const Subject& subject, std::span<const Subject> /*sharers*/, Measurement& /*measured*/) override {
    if (!logged_.contains(subject.job)) return count_blocks(subject.kernel, why_not_logged(subject));
    const Logged& logged = logged_[subject.job];
    const BlockLaunch launch{subject.kernel,           subject.shape, subject.stack,
                             subject.arguments.author, logged.shared, subject.replayed_at};
    if (const AccessSample& access = staging().past_shared.at(logged.slot); access.bytes != 0)
      return publish(past_shared_memory(access, subject.lines_of(access.instruction), launch));
    BlockJob& job = staging().jobs.at(logged.slot);
    if (!gpu_.copy(address_of(&job), subject.job - kBlockJobOffset, sizeof job, nullptr) || !gpu_.wait())
      return count_blocks(subject.kernel, "not judged, since a kernel faulted");
    if (job.logs == nullptr) return count_blocks(subject.kernel, "not logged");
    if (logged.is_in_cluster) return count_blocks(subject.kernel, "not judged for races, in a cluster");
    BlockVerdict verdict = judge_blocks(logs_of(subject, logged));
    count_blocks(subject.kernel, extent_text(verdict.extent));
    report_faults(std::move(verdict.faults), subject, launch);
  }

 private:
  struct Logged {
    size_t slot = 0;
    SharedMemory shared{};
    int architecture = 0;
    bool is_in_cluster = false;
  };

  [[nodiscard]] Staging& staging() const { return *static_cast<Staging*>(pinned_.host); }
  [[nodiscard]] uint32_t capacity() const { return kLogCapacity / logged_.size(); }
  [[nodiscard]] LoggedEvent& first_event(const Logged& logged, size_t log = 0) const {
    return staging().events.at((logged.slot * kLoggedBlocks + log) * capacity());
  }

  template <class Part>
  [[nodiscard]] Part* on_gpu(Part& staged) const {
    return reinterpret_cast<Part*>(pinned_.device + (address_of(&staged) - address_of(pinned_.host)));
  }

  bool send_job(const Subject& subject, CUstream stream) {
    const CUdeviceptr place = subject.job - kBlockJobOffset;
    if (!logged_.contains(subject.job)) return gpu_.clear(place, sizeof(BlockJob), stream);
    Logged& logged = logged_[subject.job];
    staging().past_shared.at(logged.slot) = {};
    BlockJob& job = staging().jobs.at(logged.slot) = job_for(subject, logged);
    return gpu_.copy(place, address_of(&job), sizeof job, stream);
  }

  BlockJob job_for(const Subject& subject, Logged& logged) const {
    constexpr uint32_t kReservedBytes = 1024;  // from sm_80 on behind the kernel's, and from sm_90 on before them
    constexpr uint32_t kAllocationUnit = 128;
    const std::optional<KernelLimits> limits = query_limits({subject.function, subject.kernel->is_library_kernel}, {});
    const Device* device = known_device(subject.device);
    if (!limits || device == nullptr) return {};
    const int architecture = logged.architecture = device->architecture;
    logged.shared = {architecture >= 90 ? kReservedBytes : 0, limits->static_shared};
    logged.is_in_cluster = volume(subject.shape.cluster) > 1 || volume(limits->compiled_cluster) > 1;
    uint32_t end = (architecture >= 80 ? kReservedBytes : 0) + limits->static_shared + subject.shape.dynamic_shared;
    if (!is_users_code(subject)) end += -end % kAllocationUnit;
    BlockJob job{};
    job.logs = on_gpu(first_event(logged));
    job.capacity = capacity();
    if (has_known_shared_size(subject)) job.past_shared = on_gpu(staging().past_shared.at(logged.slot));
    job.shared_end = end;
    job.logs_global = is_users_code(subject) ? 1 : 0;
    if (logged.is_in_cluster) return job;
    const uint32_t sample = Locked<BlockHistory>(subject.kernel->slots)->samples++;
    std::ranges::transform(blocks_to_log(subject.shape.grid, sample), job.blocks,
                           [](uint64_t place) { return place + 1; });
    return job;
  }

  [[nodiscard]] LoggedLaunch logs_of(const Subject& subject, const Logged& logged) const {
    const BlockJob& job = staging().jobs.at(logged.slot);
    LoggedLaunch launch{{}, static_cast<uint32_t>(volume(subject.shape.block)), habits_of(*subject.kernel)};
    for (uint32_t log = 0; log < kLoggedBlocks && job.blocks[log] != 0; log++) {
      const BlockLog events(&first_event(logged, log), std::min(job.lengths[log], capacity()));
      launch.blocks.push_back({job.blocks[log] - 1, events, job.lengths[log] > capacity()});
    }
    if (job.logs_global != 0 && subject.cubin)
      launch.code = {{code_in(*subject.cubin, subject.kernel->symbol), logged.architecture}, subject.code.begin};
    return launch;
  }

  GpuLink& gpu_;
  GpuLink::Pinned pinned_;
  std::map<CUdeviceptr, Logged> logged_;  // by job, of the subjects that were prepared last
};

std::unique_ptr<Probe> make_blocks_probe(GpuLink& gpu) {
  const GpuLink::Pinned staging = gpu.pin(sizeof(BlocksProbe::Staging));
  return staging.host != nullptr ? std::make_unique<BlocksProbe>(gpu, staging) : nullptr;
}

}  // namespace

constinit const ProbeKind kBlockProbe{kBlockPatches, kLoggingPatches, make_blocks_probe,
                                      true,          is_logged,       is_searched_in_full};

std::vector<uint64_t> blocks_to_log(const Dimensions& grid, uint32_t sample) {
  const uint64_t count = volume(grid);
  if (count == 0) return {};
  const uint64_t stride = grid[2] > 1 ? count / grid[2] : grid[1] > 1 ? grid[0] : 1;
  const uint64_t start = sample == 0 ? 0 : mix_hash(sample, count) % count;
  std::vector<uint64_t> blocks;
  for (const uint64_t block : {start, count - 1, (start + stride) % count}) {
    if (std::ranges::count(blocks, block) == 0) blocks.push_back(block);
  }
  return blocks;
}

}  // namespace cudaguard
