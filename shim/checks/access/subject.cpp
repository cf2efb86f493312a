#include "checks/access/subject.h"

#include <algorithm>
#include <map>

#include "checks/access/published.h"
#include "checks/access/unwritten.h"
#include "diagnose/failures.h"
#include "options/options.h"
#include "report/reporter.h"
#include "rules/access.h"
#include "rules/deep.h"
#include "stack/origin.h"
#include "state/ending.h"
#include "state/sequence.h"

namespace cudaguard {
namespace {

// Libraries set up their workspaces with atomics, and a patch cannot tell an exchange from a sum.
bool may_start_from_unwritten(const Subject& subject) {
  return subject.site.author == Author::library || habits_of(*subject.site.kernel).stores_by_exchange;
}

Recording recording_for(const Allocation& buffer, const Subject& subject) {
  const ProbedLaunch& launch = subject.launch;
  if (!launch.is_in_graph && is_unwritten(buffer) && !may_start_from_unwritten(subject))
    return Recording::unwritten_reads;
  return launch.is_routine ? Recording::none : Recording::footprint;
}

void list_buffers(Subject& subject) {
  ProbedLaunch& launch = subject.launch;
  std::vector<Allocation> sorted;
  for (const PointerArgument& each : launch.arguments.pointers) sorted.push_back(each.buffer);
  std::ranges::sort(sorted, {}, &Allocation::address);
  for (const Allocation& buffer : sorted) {
    if (launch.buffers.size() == kMostProbedBuffers) break;
    if (!launch.buffers.empty() && buffer.address < launch.buffers.back().end()) continue;
    launch.buffers.push_back(buffer);
    launch.ranges.push_back(
        {buffer.address, buffer.end(), part_shift_for(buffer.size), recording_for(buffer, subject)});
  }
}

// The outermost frame in one of NVIDIA's libraries is the function that the program called, or one that it jumped to.
std::string library_call_in(const Stack* stack) {
  std::string call;
  for (const Frame& frame : call_path(stack).frames) {
    const std::string_view library = nvidia_library(frame.object);
    if (library.empty()) continue;
    call = frame.symbol.empty() || frame.symbol.starts_with("_Z") ? std::string(library) : frame.symbol;
  }
  return call;
}

const Stack* stack_of_node_using(const Allocation& buffer, const Subject& subject) {
  const auto found = std::ranges::find_if(subject.nodes, [&](const Work* node) {
    bool is_passed = false;
    node->for_each_possible_address([&](uintptr_t word) { is_passed = is_passed || buffer.holds(word); });
    return is_passed;
  });
  return found != subject.nodes.end() ? (*found)->stack : subject.site.stack;
}

void report_access(const BadAccess& bad, const Subject& subject, const PatchTarget& target, bool has_faulted) {
  AccessSite site = subject.site;
  site.has_faulted = has_faulted;
  site.stack = stack_of_node_using(bad.buffer, subject);
  if (target.cubin && target.has_made(bad.access))
    site.lines = lines_at(*target.cubin, site.kernel->symbol, target.offset_of(bad.access));
  if (site.author == Author::library) {
    site.library_call =
        subject.library_function != nullptr ? subject.library_function->symbol : library_call_in(site.stack);
  }
  if (bad.fault == BadAccess::Fault::unwritten && options().fill) fresh_memory_was_read = true;
  Finding finding = explain_access(bad, site);
  if (bad.fault == BadAccess::Fault::freed && was_reported(bad_argument_cause(site_of(site.stack))))
    finding.follows = Rule::deep_bad_argument;
  publish(std::move(finding));
}

// The instruction names the kernel, and the buffer tells apart that kernel's subjects.
void report_for_its_maker(const BadAccess& found, const Subject& finder, const JobSharers& sharers,
                          const Probe& probe) {
  const auto has_made = [&](const PatchTarget& target) { return target.has_made(found.access); };
  const bool has_one_maker = std::ranges::count_if(sharers.targets, has_made) == 1;
  for (size_t index = 0; index < sharers.subjects.size(); index++) {
    const Subject& subject = sharers.subjects[index];
    if (!has_made(sharers.targets[index])) continue;
    const auto bad = &subject == &finder ? found : judge_access(subject.launch, probe, found.access);
    if (bad && (has_one_maker || (!bad->buffer_is_nearest && subject.launch.arguments.includes(bad->buffer))))
      return report_access(*bad, subject, sharers.targets[index], false);
  }
}

LaunchRun run_in(const ProbeResult& result, const ProbedLaunch& launch) {
  LaunchRun run;
  for (size_t index = 0; index < launch.buffers.size(); index++) {
    const Allocation& buffer = launch.buffers[index];
    if (auto touches = touches_in(result.buffers[index], buffer.size); !touches.empty())
      run.push_back({buffer.allocated, std::move(touches)});
  }
  return run;
}

std::shared_ptr<const Footprint> footprint_of(const LaunchRun& run, const std::vector<PointerArgument>& pointers) {
  Footprint footprint;
  for (const auto& [buffer, touches] : run) {
    ArgumentFootprint& seen = footprint.emplace_back(ArgumentFootprint{{}, 0, 0, touches});
    for (const PointerArgument& each : pointers) {
      if (each.buffer.allocated != buffer) continue;
      if (seen.places.empty()) seen.pointer_offset = each.pointer - each.buffer.address;
      seen.buffer_bytes = each.buffer.size;
      seen.places.push_back(each.place);
    }
  }
  std::ranges::sort(footprint, {}, [](const ArgumentFootprint& each) { return each.places.front(); });
  return std::make_shared<const Footprint>(std::move(footprint));
}

// A buffer that is newer than the node has only taken the place of the one that it was given.
std::vector<PointerArgument> pointers_of(const Work& node) {
  LaunchBuffers arguments;
  append_pointers(node, arguments);
  std::erase_if(arguments.pointers, [&](const auto& each) { return each.buffer.allocated > node.sequence; });
  return std::move(arguments.pointers);
}

void publish_what_it_reached(const ProbedLaunch& launch, const ProbeResult& result) {
  if (result.first_stray_count == 0 || launch.arguments.author >= Author::framework) return;
  for (const InstructionTrace& instruction : result.instructions) {
    const AccessSample& access = instruction.lowest_stray.sample;
    if (instruction.has_strayed == 0 || access.kind == AccessKind::read) continue;
    note_stray_write(access.address);
    if (access.bytes >= sizeof(void*)) publish_arguments(launch.arguments);
  }
}

Outcome outcome_of(const ProbedLaunch& launch, bool saw_an_access) {
  return saw_an_access || launch.buffers.empty() ? Outcome::checked : Outcome::unseen;
}

}  // namespace

Subject subject_of(const Launch& launch, const LaunchBuffers& arguments, bool is_routine) {
  Subject subject{{arguments, {}, {}, current_sequence()},
                  {launch.kernel, launch.call.shape, launch.stack, arguments.author}};
  subject.launch.is_routine = is_routine;
  if (current_library_call != nullptr) subject.library_function = current_library_call->function;
  list_buffers(subject);
  return subject;
}

std::vector<Subject> subjects_of(const Replay& replay) {
  std::vector<Subject> subjects;
  std::map<std::tuple<const Kernel*, Dimensions, Dimensions>, size_t> places;
  for (const Work& node : replay.graph->kernels) {
    const auto [place, is_new] = places.try_emplace({node.kernel, node.shape.grid, node.shape.block}, subjects.size());
    if (is_new) subjects.push_back({{}, {node.kernel, node.shape, node.stack, author_of(*node.kernel, node.stack)}});
    Subject& subject = subjects[place->second];
    subject.nodes.push_back(&node);
    subject.launch.sequence = node.sequence;
    std::ranges::move(pointers_of(node), std::back_inserter(subject.launch.arguments.pointers));
  }
  for (Subject& subject : subjects) {
    subject.site.replayed_at = replay.stack;
    subject.launch.is_in_graph = true;
    subject.launch.arguments.author = subject.site.author;
    list_buffers(subject);
  }
  if (replay.graph->kernels.size() > kMostSubjectsAtOnce || shares_jobs(*replay.graph)) return subjects;
  std::vector<Subject> for_each_node;
  for (const Subject& subject : subjects) for_each_node.insert(for_each_node.end(), subject.nodes.size(), subject);
  return for_each_node;
}

CheckResult judge(const Subject& subject, const PatchTarget& target, Probe& probe, const JobSharers& sharers) {
  const ProbedLaunch& launch = subject.launch;
  if (target.module == nullptr) return {};
  if (launch.is_routine && probe.notes().needs_judging == 0)
    return {outcome_of(launch, probe.notes().has_result != 0), nullptr, false};
  const ProbeResult* result = probe.fetch(target.job, launch.ranges.size());
  // What survives a fault does not say which node it came from.
  if (result == nullptr && launch.is_in_graph) return {};
  const std::optional<BadAccess> bad = worst_access(launch, probe, result);
  if (result != nullptr) publish_what_it_reached(launch, *result);
  if (!sharers.subjects.empty()) {
    if (bad) report_for_its_maker(*bad, subject, sharers, probe);
    return {Outcome::checked};
  }
  if (bad) report_access(*bad, subject, target, result == nullptr);
  if (result == nullptr) return {Outcome::checked};
  const bool has_strayed = result->first_stray_count != 0;
  if (launch.is_routine) return {Outcome::checked, nullptr, has_strayed};
  LaunchRun run = run_in(*result, launch);
  CheckResult judged{outcome_of(launch, has_strayed || !run.empty()), nullptr, has_strayed};
  if (!launch.is_in_graph) {
    judged.footprint = footprint_of(run, launch.arguments.pointers);
  } else if (target.launches == 1 && (subject.nodes.size() == 1 || !has_strayed)) {
    judged.run = std::move(run);
  }
  return judged;
}

void add_node_footprints(const Subject& subject, std::span<const LaunchRun> runs, NodeFootprints& footprints) {
  if (runs.size() != subject.nodes.size()) return;
  for (const Work* node : subject.nodes) {
    const std::vector<PointerArgument> pointers = pointers_of(*node);
    std::vector<Sequence> buffers;
    for (const PointerArgument& each : pointers) buffers.push_back(each.buffer.allocated);
    if (const LaunchRun* run = run_of_node(buffers, runs))
      footprints[hash_of_node(*node)] = footprint_of(*run, pointers);
  }
}

}  // namespace cudaguard
