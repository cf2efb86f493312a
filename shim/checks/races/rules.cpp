#include "checks/races/rules.h"

#include <array>
#include <set>

#include "rules/wording.h"
#include "support/address.h"

namespace cudaguard {
namespace {

using Kind = StreamWork::Kind;

std::string actor_text(const RaceSide& side) { return actor_text(side.actor(), side.is_replay()); }

const char* verb_of(const RaceSide& side) {
  constexpr std::array kVerbs{"reads", "writes", "atomically updates"};
  if (side.work.kind == Kind::allocation) return "allocates";
  return side.work.kind == Kind::free ? "frees" : kVerbs.at(static_cast<size_t>(side.use.kind));
}

bool is_on_default_stream(const StreamWork& work) {
  return work.stream == CU_STREAM_LEGACY || work.stream == CU_STREAM_PER_THREAD;
}

bool is_python(const StreamWork& work) { return work.stack != nullptr && !work.stack->python.empty(); }

// Then the graph's edges are the program's own doing, and no stream is to blame.
bool has_edges_set_by_hand(const Race& race) {
  CUstream earlier = race.earlier.work.stream;
  CUstream later = race.later.work.stream;
  return race.is_in_graph && (earlier == nullptr || later == nullptr || earlier == later);
}

std::string side_text(const RaceSide& side, const Race& race) {
  return text("{} {} it {}", actor_text(side), verb_of(side),
              has_edges_set_by_hand(race) ? "in a node" : "on " + stream_text(side.work.stream));
}

void add_stream(Finding& finding, const StreamWork& work) {
  if (work.stream_created_at != nullptr)
    finding.detail("stream", text("{} was made at", stream_text(work.stream)), work.stream_created_at);
}

void add_node(Finding& finding, const RaceSide& side) {
  if (side.is_replay()) finding.history("put in a graph at", side.use.node.stack);
}

std::string proof_text(const RaceSide& side) {
  if (side.use.proof == Proof::seen) return "";
  return text("what {} touches was measured in an earlier launch with the same shape, numbers and sizes",
              launch_text(side.actor().kernel->symbol, side.actor().stack));
}

// PyTorch's operators differ only in the template arguments that a headline leaves out.
bool only_look_alike(const Kernel* one, const Kernel* other) {
  return one != nullptr && other != nullptr && kernel_text(one->symbol) == kernel_text(other->symbol) &&
         long_kernel_name(one->symbol) != long_kernel_name(other->symbol);
}

void add_kernels(Finding& finding, const Kernel* earlier, const Kernel* later) {
  if (const Kernel* kernel = later != nullptr ? later : earlier) name_kernel(finding, kernel->symbol);
  if (only_look_alike(earlier, later))
    finding.detail("", text("and the earlier is {}", long_kernel_name(earlier->symbol)));
}

void add_sides(Finding& finding, const Race& race) {
  const auto& [earlier, later, shared, is_in_graph] = race;
  finding.at = later.work.stack;
  finding.cause =
      text("{} {} {}", info(finding.rule).id, std::min(address_of(earlier.work.stack), address_of(finding.at)),
           std::max(address_of(earlier.work.stack), address_of(finding.at)));
  finding.detail("this", side_text(later, race));
  add_node(finding, later);
  finding.detail("earlier", side_text(earlier, race), earlier.work.stack);
  add_node(finding, earlier);
  const uint64_t offset = shared.begin - earlier.use.buffer.address;
  // A variable's name says more.
  if (finding.rule != Rule::race_variable)
    finding.detail("bytes", text("both touch offsets {} to {}{}", offset, offset + shared.end - shared.begin - 1,
                                 earlier.use.proven || later.use.proven ? ", and maybe more" : ""));
  finding.value("offset", offset);
  const bool is_between_streams = !has_edges_set_by_hand(race) && finding.rule != Rule::race_dependent_launch;
  if (is_in_graph && is_between_streams)
    finding.note("both were captured into one graph, which has no path between them");
  add_kernels(finding, earlier.actor().kernel, later.actor().kernel);
  add_history(finding, earlier.use.buffer);
  for (const RaceSide* side : {&later, &earlier}) {
    if (is_between_streams) add_stream(finding, side->work);
  }
  for (const std::string& proof : std::set{proof_text(later), proof_text(earlier)}) {
    if (!proof.empty()) finding.note("{}", proof);
  }
}

Finding freed(const Race& race) {
  Finding finding(Rule::race_freed, "{} is freed while {} may still use it on another stream",
                  allocation_text(race.earlier.use.buffer), actor_text(race.earlier));
  add_sides(finding, race);
  return finding.help(
      "record an event after that use, and cudaStreamWaitEvent for it on the freeing stream; or free on the stream "
      "that uses it last");
}

Finding reused(const Race& race) {
  Finding finding(Rule::race_reused, "{} was freed and its memory reused while {} may still use it on another stream",
                  allocation_text(race.earlier.use.buffer), actor_text(race.earlier));
  add_sides(finding, race);
  finding.history("reused at", race.later.use.buffer.allocated_at);
  if (!is_python(race.later.work)) return finding.help("wait for that stream before the memory goes back to its pool");
  return finding.help("call tensor.record_stream(stream) for the stream that borrows it")
      .help("or have its own stream wait_stream() for the borrower before the last reference goes");
}

Finding unordered(const Race& race) {
  const auto& [earlier, later, shared, is_in_graph] = race;
  Finding finding(Rule::race_unordered, "{} {} {} that {} {} {}, and nothing orders them", actor_text(later),
                  verb_of(later), allocation_text(later.use.buffer), actor_text(earlier), verb_of(earlier),
                  has_edges_set_by_hand(race) ? "in another branch of a graph" : "on another stream");
  add_sides(finding, race);
  if (has_edges_set_by_hand(race))
    return finding.help(
        "make one of the two nodes a dependency of the other, as it is added or with cudaGraphAddDependencies");
  if (earlier.work.kind == Kind::collective && is_python(earlier.work))
    finding.help("call wait() on what the collective returned before its tensors are used, or drop async_op=True");
  if (!is_python(later.work) && (later.work.stream == CU_STREAM_LEGACY) != (earlier.work.stream == CU_STREAM_LEGACY))
    finding.help("put both on one stream: the default stream and a non-blocking one do not wait for each other");
  for (const RaceSide* side : {&later, &earlier}) {
    const StreamWork& work = side->work;
    if (work.kind != Kind::launch || work.author != Author::user || !is_on_default_stream(work)) continue;
    if (!is_python(work)) continue;
    finding.help("if {} is an extension's, launch it on the current stream: at::cuda::getCurrentCUDAStream()",
                 actor_text(*side));
    break;
  }
  finding.help("{}",
               is_python(later.work)
                   ? "have the later stream wait for the earlier, with wait_stream() or wait_event()"
                   : "record an event after the earlier work, and cudaStreamWaitEvent for it on the later stream");
  if (later.use.kind == AccessKind::write) finding.help("or, if it is scratch memory, give each stream its own");
  return finding;
}

}  // namespace

Finding explain_race(const Race& race) {
  if (race.later.work.kind == Kind::free) return freed(race);
  return race.earlier.use.buffer.allocated != race.later.use.buffer.allocated ? reused(race) : unordered(race);
}

std::optional<Finding> explain_variable_race(const Race& race, const std::string& name) {
  const auto& [earlier, later, shared, is_in_graph] = race;
  const auto reads_by_index = [](const RaceSide& side) { return side.work.kind == Kind::launch && !side.use.proven; };
  const bool is_in_part = earlier.use.addresses != later.use.addresses;
  if ((reads_by_index(earlier) || reads_by_index(later)) && is_in_part) return std::nullopt;
  if (earlier.work.kind != Kind::launch && is_on_default_stream(earlier.work)) return std::nullopt;
  Finding finding(Rule::race_variable,
                  "{} {} the variable `{}`, which {} {} on another stream, and nothing orders them", actor_text(later),
                  verb_of(later), name, actor_text(earlier), verb_of(earlier));
  add_sides(finding, race);
  finding.cause = text("{} {}", info(finding.rule).id, name);
  return finding.note("a GPU has one `{}` for all streams and threads", name)
      .help("pass the data as a kernel's argument, or give each stream its own buffer")
      .help("or record an event after the earlier work, and cudaStreamWaitEvent for it on the later stream");
}

Finding explain_early_start(const Race& race, const std::vector<KernelLine>& first_use) {
  const bool waits_later = race.later.use.precedes_wait;
  Finding finding(Rule::race_dependent_launch,
                  "{} is a programmatic dependent launch that {} {}, and yet {} {} that it {}", actor_text(race.later),
                  waits_later ? "has not waited for" : "never waits for", actor_text(race.earlier), verb_of(race.later),
                  allocation_text(race.later.use.buffer), verb_of(race.earlier));
  add_sides(finding, race);
  if (!first_use.empty()) add_kernel_lines(finding.detail("access", "its first use of that buffer is"), first_use);
  finding.cause = text("{} {}", info(finding.rule).id, address_of(race.later.work.kernel));
  finding.note("the earlier kernel lets it start early, and only a wait inside it makes that one's writes visible");
  const bool was_built_by_hand = race.is_in_graph && race.later.work.stream == nullptr;
  const bool is_tritons = race.later.work.author == Author::triton;
  finding.help("call {} in it before that access",
               is_tritons ? "tl.extra.cuda.gdc_wait()" : "cudaGridDependencySynchronize()");
  if (waits_later && !is_tritons)
    finding.help(
        "if the source has that order, drop __restrict__ and __ldg() for that pointer: they let the compiler move its "
        "loads");
  return finding.help("or {}", was_built_by_hand ? "give it an ordinary edge from that node"
                                                 : "launch it without programmatic stream serialization");
}

Finding explain_host_race(const HostRace& race) {
  const auto& [work, use] = race.copy;
  const bool copy_reads = use.kind == AccessKind::read;
  const std::string buffer = allocation_text(use.buffer);
  Finding finding =
      copy_reads ? Finding(Rule::race_host_write, "the host wrote to {} while a copy may not have read it yet", buffer)
                 : Finding(Rule::race_host_read,
                           "the host read or wrote {} before the copy into it was known to be done", buffer);
  finding.at = race.stack;
  if (race.stack == nullptr) finding.at_label = "noticed at";
  finding.cause = text("{} {}", info(finding.rule).id, address_of(race.copy.actor().stack));
  const uint64_t offset = race.address - use.buffer.address;
  finding.detail("access", text("at offset {}", offset)).value("offset", offset);
  const bool is_in_graph = race.copy.is_replay();
  finding.detail("copy",
                 text("{} {}on {}, from", bytes_text(use.addresses.end - use.addresses.begin),
                      is_in_graph ? "in a graph that was replayed " : "", stream_text(work.stream)),
                 work.stack);
  add_node(finding, race.copy);
  add_history(finding, use.buffer);
  add_stream(finding, work);
  finding.note("a copy {} pinned memory returns at once, and nothing has waited for this one",
               copy_reads ? "from" : "to");
  const char* when = copy_reads ? "before the buffer is filled again" : "before the result is read";
  // A graph's copy runs with each replay, so a wait at the copy's own line would be captured too.
  return finding.help("record an event after {}, and call {} {}", is_in_graph ? "each replay of the graph" : "the copy",
                      is_python(work) ? "event.synchronize()" : "cudaEventSynchronize", when);
}

}  // namespace cudaguard
