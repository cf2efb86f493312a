#include "checks/access/probe.h"

#include <algorithm>

#include "checks/access/rules.h"
#include "checks/access/strays.h"
#include "checks/access/unwritten.h"
#include "diagnose/failures.h"
#include "instrument/descriptors.h"
#include "instrument/early_uses.h"
#include "instrument/first_uses.h"
#include "instrument/measures.h"
#include "instrument/patching.h"
#include "instrument/published.h"
#include "options/options.h"
#include "report/reporter.h"
#include "rules/wording.h"
#include "stack/origin.h"
#include "state/ending.h"
#include "support/peek.h"

namespace cudaguard {
namespace {

#include "access_patches.inc"

using sanitizer::Instruction;

constexpr auto kPatches = std::to_array<sanitizer::Patch>({
    {Instruction::global_access, "cudaguard_access", true},
    {Instruction::async_copy, "cudaguard_async_copy"},
    {Instruction::bulk_load, "cudaguard_bulk_load"},
    {Instruction::bulk_store, "cudaguard_bulk_store"},
    {Instruction::bulk_reduction, "cudaguard_bulk_reduce"},
    {Instruction::tensor_load, "cudaguard_tensor_load"},
    {Instruction::heap_allocation, "cudaguard_heap"},
    {Instruction::aligned_heap_allocation, "cudaguard_heap"},
});

// Libraries set up their workspaces with atomics, and a patch cannot tell an exchange from a sum.
bool may_start_from_unwritten(const Subject& subject) {
  return subject.arguments.author == Author::library || habits_of(*subject.kernel).stores_by_exchange;
}

Recording recording_for(const Allocation& buffer, const Subject& subject) {
  if (!subject.is_in_graph() && is_unwritten(buffer) && !may_start_from_unwritten(subject))
    return Recording::unwritten_reads;
  return subject.is_routine ? Recording::none : Recording::footprint;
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
  return found != subject.nodes.end() ? (*found)->stack : subject.stack;
}

void report_access(const BadAccess& bad, const Subject& subject, bool has_faulted) {
  AccessSite site{subject.kernel, subject.shape, stack_of_node_using(bad.buffer, subject), subject.arguments.author};
  site.has_faulted = has_faulted;
  site.replayed_at = subject.replayed_at;
  site.lines = subject.lines_of(bad.access.instruction);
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
void report_for_its_maker(const BadAccess& found, const Subject& finder, std::span<const Subject> sharers,
                          const AccessJob& job) {
  const auto has_made = [&](const Subject& each) { return each.has_instruction(found.access.instruction); };
  const bool has_one_maker = std::ranges::count_if(sharers, has_made) == 1;
  for (const Subject& subject : sharers) {
    if (!has_made(subject)) continue;
    const auto bad = &subject == &finder ? found : judge_access(subject, job, found.access);
    if (bad && (has_one_maker || (!bad->buffer_is_nearest && subject.arguments.includes(bad->buffer))))
      return report_access(*bad, subject, false);
  }
}

// A product's call gives its bytes exactly, and a descriptor among the arguments also tells of a write.
bool is_known_without_patch(const Allocation& buffer, const Subject& launch) {
  return (launch.library_function != nullptr && launch.library_function->is_product) ||
         std::ranges::any_of(launch.arguments.pointers, [&](const PointerArgument& each) {
           return each.described && each.buffer.allocated == buffer.allocated;
         });
}

LaunchRun run_in(const ProbeResult& result, const Subject& launch, std::span<const Allocation* const> used_early) {
  LaunchRun run;
  for (size_t index = 0; index < launch.buffers.size(); index++) {
    const Allocation& buffer = launch.buffers[index];
    std::vector<Touch> touches = touches_in(result.buffers[index], buffer.size);
    for (Touch& touch : touches) touch.precedes_wait = std::ranges::count(used_early, &buffer) != 0;
    if (const uint64_t start = result.buffers[index].inverted_described;
        start != 0 && touches.empty() && !is_known_without_patch(buffer, launch))
      touches.push_back(touch_through_descriptor(AccessKind::read, ~start, buffer.size));
    if (!touches.empty()) run.push_back({buffer.allocated, std::move(touches)});
  }
  return run;
}

void publish_what_it_reached(const Subject& launch, const ProbeResult& result) {
  if (result.first_stray_count == 0 || launch.arguments.author >= Author::framework) return;
  for (const InstructionTrace& instruction : result.instructions) {
    const AccessSample& access = instruction.lowest_stray.sample;
    if (instruction.has_strayed == 0 || access.kind == AccessKind::read) continue;
    if (const std::optional<Allocation> buffer = buffer_at(access.address)) {
      note_reachable(*buffer);
    } else if (is_drivers_own(access.address) && host_can_read(access.address)) {
      publish_managed_variable();
    }
    // It may have stored its arguments there.
    if (access.bytes < sizeof(void*)) continue;
    for (const PointerArgument& each : launch.arguments.pointers) note_reachable(each.buffer);
  }
}

Outcome outcome_of(const Subject& launch, bool saw_an_access) {
  return saw_an_access || launch.buffers.empty() ? Outcome::checked : Outcome::unseen;
}

class AccessesProbe : public Probe {
 public:
  AccessesProbe(GpuLink& gpu, GpuLink::Pinned staging) : job_(gpu, staging) {}

  [[nodiscard]] size_t end_of_job(size_t buffers) const override { return AccessJob::bytes_for(buffers); }

  bool prepare(const Subject& subject, CUstream of_launch) override {
    std::vector<ProbedBuffer> ranges;
    for (const Allocation& buffer : subject.buffers)
      ranges.push_back({buffer.address, buffer.end(), part_shift_for(buffer.size), recording_for(buffer, subject)});
    return job_.prepare(subject.job, ranges, of_launch);
  }

  void judge(const Subject& subject, std::span<const Subject> sharers, Measurement& measured) override {
    if (subject.is_routine && job_.notes().needs_judging == 0) {
      measured = {outcome_of(subject, job_.notes().has_result != 0), false};
      return;
    }
    const bool keeps_first_uses = needs_first_uses(subject);
    const bool may_be_early = may_use_buffers_early(subject);
    const ProbeResult* result = job_.fetch(subject.job, subject.buffers.size(), keeps_first_uses || may_be_early);
    // What survives a fault does not say which node it came from.
    if (result == nullptr && subject.is_in_graph()) return;
    measured.outcome = Outcome::checked;
    const std::optional<BadAccess> bad = worst_access(subject, job_, result);
    if (result != nullptr) publish_what_it_reached(subject, *result);
    if (bad && !sharers.empty()) report_for_its_maker(*bad, subject, sharers, job_);
    if (bad && sharers.empty()) report_access(*bad, subject, result == nullptr);
    if (result == nullptr || !sharers.empty()) return;
    measured.has_strayed = result->first_stray_count != 0;
    if (subject.is_routine) return;
    measured.run =
        run_in(*result, subject,
               may_be_early ? buffers_used_early(subject, result->instructions) : std::vector<const Allocation*>());
    measured.strays = strays_in(*result);
    if (keeps_first_uses) keep_first_uses(subject, result->instructions);
    measured.outcome = outcome_of(subject, measured.has_strayed || !measured.run->empty());
  }

 private:
  AccessJob job_;
};

std::unique_ptr<Probe> make_probe(GpuLink& gpu) {
  const GpuLink::Pinned staging = gpu.pin(sizeof(AccessJob::Staging));
  return staging.host != nullptr ? std::make_unique<AccessesProbe>(gpu, staging) : nullptr;
}

}  // namespace

constinit const ProbeKind kAccessProbe{kAccessPatches, kPatches, make_probe};

}  // namespace cudaguard
