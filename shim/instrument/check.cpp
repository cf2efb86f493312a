#include "instrument/check.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "gpu/driver.h"
#include "instrument/graph_modules.h"
#include "instrument/measures.h"
#include "instrument/patching.h"
#include "instrument/sampling.h"
#include "state/handles.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

constexpr Patience kForTheLaunch{500};

struct Check {
  std::vector<Subject> subjects;
  CUstream stream = nullptr;
  CUcontext context = nullptr;
  std::shared_ptr<const Graph> graph{};  // null for a launch
  CUdeviceptr graph_jobs = 0;
  std::shared_ptr<ProbeSet> probes{};
  bool was_left = false;
  std::optional<Time> outlasted_at{};
};

// Only the thread that has closed the gate touches this.
struct UnderWay {
  std::optional<Check> check;
};

struct GateOfThread {
  std::optional<ClosedGate> gate;
};

RESET_BY_FORK std::atomic<bool> is_unfinished{false};

Check take_check() { return *std::exchange(process_local<UnderWay>().check, std::nullopt); }

// The GPU is quiet or has faulted.
CheckResult finish(Check check) {
  const bool has_context = patched_in() != nullptr;
  const bool is_shared = check.graph && shares_jobs(*check.graph);
  const std::span<const Subject> sharers(check.subjects.data(), is_shared ? check.subjects.size() : 0);
  if (has_context) std::ranges::for_each(check.subjects, [&](Subject& each) { locate_code(each, is_shared); });
  remove_patches();
  is_unfinished = false;
  if (check.graph && check.outlasted_at) spend_on_late_replay(*check.outlasted_at);
  CheckResult result;
  NodeFootprints of_nodes;
  std::vector<LaunchRun> runs;  // of the subjects in a row that have the same nodes
  for (size_t index = 0; has_context && index < check.subjects.size(); index++) {
    const Subject& subject = check.subjects[index];
    result = {check.probes->judge(subject, sharers)};
    if (check.graph || check.was_left) count_launch(subject.kernel, result.outcome);
    if (index != 0 && subject.nodes != check.subjects[index - 1].nodes) runs.clear();
    if (result.run && !check.graph) result.footprint = footprint_of(*result.run, subject.arguments.pointers);
    const bool is_of_one_node = subject.launches == 1 && (subject.nodes.size() == 1 || !result.has_strayed);
    if (!result.run || !check.graph || !is_of_one_node) continue;
    runs.push_back(std::move(*result.run));
    add_node_footprints(subject, runs, of_nodes);
  }
  result.of_nodes = std::move(of_nodes);
  if (has_context && check.graph_jobs != 0) driver().free(check.graph_jobs);
  return result;
}

// Removing a patch waits for the whole GPU, and so does freeing a graph's jobs.
Streams streams_to_finish() {
  const bool waits_for_all = has_patches_to_remove() || process_local<UnderWay>().check->graph_jobs != 0;
  return waits_for_all ? Streams::all : Streams::with_new_work;
}

// Returns false if the GPU is still busy.
bool finish_earlier(const ClosedGate& gate, Patience patience) {
  if (!is_unfinished) return true;
  CUcontext context = patched_in();
  if (context == nullptr) {
    finish(take_check());
    return true;
  }
  const InContext in_context(context);
  if (await_context(gate, context, patience, streams_to_finish()) == Activity::busy) return false;
  finish(take_check());
  return true;
}

// Closes the gate and waits for the context's work. The gate opens again when this ends, unless it is kept closed.
class Lull {
 public:
  Lull(CUcontext context, Patience patience, Streams streams = Streams::all, Turn turn = Turn::given_up)
      : in_context_(context),
        has_come_(gate_.emplace(turn).is_ours() && finish_earlier(*gate_, patience) &&
                  await_context(*gate_, context, patience, streams) == Activity::quiet) {}
  Lull(const Lull&) = delete;
  Lull& operator=(const Lull&) = delete;
  ~Lull() {
    if (!is_kept_) gate_.reset();
  }

  [[nodiscard]] bool has_come() const { return has_come_; }
  void keep_gate_closed() { is_kept_ = true; }

 private:
  RelaxedCapture relaxed_;
  InContext in_context_;
  std::optional<ClosedGate>& gate_ = per_thread<GateOfThread>().gate;
  bool has_come_;
  bool is_kept_ = false;
};

struct OpensGate {
  OpensGate() = default;
  OpensGate(const OpensGate&) = delete;
  OpensGate& operator=(const OpensGate&) = delete;
  ~OpensGate() { per_thread<GateOfThread>().gate.reset(); }
};

// A user's kernel may wait for a replay, which would have to wait for the end of the patch.
bool could_deadlock(CUmodule module, Author author) {
  return author < Author::framework && would_endanger_graphs(module);
}

void find_code_of_nodes(Subject& subject, CUcontext context) {
  subject.candidates = graph_modules(context, subject.kernel);
  if (subject.candidates.size() != 1) return;
  subject.function = function_in_graphs(subject.candidates.front(), subject.kernel);
  subject.author_in_graphs = author_in_graphs(subject.candidates.front());
}

bool prepare_jobs(Check& check) {
  check.probes = probes_of(check.context);
  if (!check.probes) return false;
  size_t bytes = 0;
  for (const Subject& subject : check.subjects) bytes += check.probes->job_bytes(subject.buffers.size());
  if (bytes > check.probes->job_bytes() && !driver().allocate(&check.graph_jobs, bytes)) return false;
  CUdeviceptr job = check.graph_jobs != 0 ? check.graph_jobs : check.probes->own_job();
  for (Subject& subject : check.subjects) {
    subject.job = kRoomBeforeJob + std::exchange(job, job + check.probes->job_bytes(subject.buffers.size()));
    if (check.graph) find_code_of_nodes(subject, check.context);
  }
  return check.probes->prepare(check.subjects, check.graph ? nullptr : check.stream);
}

}  // namespace

bool may_wait_for_host(const Kernel& kernel, const LaunchBuffers& arguments) {
  return std::ranges::any_of(arguments.pointers, [](const PointerArgument& each) { return each.buffer.on_host(); }) &&
         habits_of(kernel).may_poll;
}

std::optional<Outcome> begin_check(const Launch& launch, const LaunchBuffers& arguments, bool is_routine,
                                   Patience patience) {
  CUcontext context = launch.stream->identity().context;
  if (!was_seen_created(context)) return Outcome::not_safe;  // a green context takes no patches
  const InContext in_context(context);
  CUmodule module = module_of(launch.call.function, *launch.kernel);
  if (module == nullptr) return Outcome::no_tool;
  if (could_deadlock(module, arguments.author) || may_wait_for_host(*launch.kernel, arguments))
    return Outcome::not_safe;
  Lull lull(context, patience, stays_patched(module) ? Streams::with_new_work : Streams::all, Turn::awaited);
  if (!lull.has_come()) return Outcome::gpu_busy;
  if (could_deadlock(module, arguments.author)) return Outcome::not_safe;  // a graph may have been made meanwhile
  Check check{{subject_of(launch, arguments, is_routine)}, launch.handle, context};
  check.subjects.front().author_in_graphs = author_in_graphs(module);
  if (!prepare_jobs(check) || !add_patch(context, module, &check.subjects.front())) return Outcome::no_tool;
  aim_at_next_launch(process_local<UnderWay>().check.emplace(std::move(check)).subjects.front());
  lull.keep_gate_closed();
  return std::nullopt;
}

std::optional<Outcome> begin_check(const Replay& replay, std::vector<Subject> subjects, Patience patience) {
  CUcontext context = replay.stream->identity().context;
  if (!was_seen_created(context)) return Outcome::not_safe;
  std::vector<CUmodule> modules;
  for (const Subject& subject : subjects) {
    for (CUmodule module : graph_modules(context, subject.kernel)) {
      if (could_deadlock(module, subject.arguments.author)) return Outcome::not_safe;
      modules.push_back(module);
    }
  }
  Lull lull(context, patience);
  if (!lull.has_come()) return Outcome::gpu_busy;
  Check check{std::move(subjects), replay.handle, context, replay.graph};
  if (modules.empty() || !prepare_jobs(check)) return Outcome::no_tool;
  for (CUmodule module : modules) add_patch(context, module);
  aim_at_next_replay(process_local<UnderWay>().check.emplace(std::move(check)).subjects);
  lull.keep_gate_closed();
  return std::nullopt;
}

CheckResult end_check(Status status) {
  const OpensGate opens;
  stop_aiming();
  Check& check = *process_local<UnderWay>().check;
  if (patched_in() == nullptr) return finish(take_check());
  const RelaxedCapture relaxed;
  const InContext in_context(check.context);
  is_unfinished = true;
  const ClosedGate& gate = *per_thread<GateOfThread>().gate;
  // Another thread that tired of waiting at the gate may have added work too.
  if (await_stream(check.stream, kForTheLaunch) == Activity::busy ||
      await_context(gate, check.context, kGlance, streams_to_finish()) == Activity::busy) {
    check.outlasted_at = now();
    return {{Outcome::checked}, nullptr, true};
  }
  CheckResult result = finish(take_check());
  return status.ok() ? std::move(result) : CheckResult{};
}

bool leave_check() {
  if (has_patches_to_remove() || patched_in() == nullptr) return false;
  const OpensGate opens;
  stop_aiming();
  process_local<UnderWay>().check->was_left = true;
  is_unfinished = true;
  return true;
}

void finish_check_if_quiet() {
  if (!is_unfinished.load(std::memory_order_relaxed)) return;
  const RelaxedCapture relaxed;
  if (const ClosedGate gate; gate.is_ours()) finish_earlier(gate, Patience::zero());
}

void finish_check_now() {
  const RelaxedCapture relaxed;
  const ClosedGate gate;
  if (!gate.is_ours() || !is_unfinished) return std::this_thread::yield();
  const InContext in_context(patched_in());
  finish(take_check());
}

std::vector<CUmodule> begin_patched_instantiation(Patience patience) {
  CUcontext context = current_context();
  std::vector<CUmodule> modules = graph_modules(context);
  if (modules.empty() || !was_seen_created(context)) return {};
  Lull lull(context, patience);
  if (!lull.has_come() || !probes_of(context)) return {};
  if (!std::ranges::all_of(modules, [&](CUmodule module) { return add_patch(context, module); })) {
    remove_patches();
    return {};
  }
  lull.keep_gate_closed();
  return modules;
}

// Work that got past the gate leaves the patches to be removed later, as a check with no subject.
void end_patched_instantiation() {
  const OpensGate opens;
  const RelaxedCapture relaxed;
  process_local<UnderWay>().check.emplace();
  is_unfinished = true;
  finish_earlier(*per_thread<GateOfThread>().gate, kGlance);
}

}  // namespace cudaguard
