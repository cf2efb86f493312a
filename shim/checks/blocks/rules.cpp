#include "checks/blocks/rules.h"

#include "checks/blocks/log.h"
#include "rules/wording.h"

namespace cudaguard {
namespace {

Dimensions position_in(const Dimensions& extents, uint64_t place) {
  return {static_cast<uint32_t>(place % extents[0]), static_cast<uint32_t>(place / extents[0] % extents[1]),
          static_cast<uint32_t>(place / extents[0] / extents[1])};
}

std::string thread_text(const BlockStep& step, const BlockLaunch& launch) {
  return text("thread {} of block {}", dimensions_text(position_in(launch.shape.block, step.event.thread)),
              dimensions_text(position_in(launch.shape.grid, step.block)));
}

const char* shared_verb(const LoggedEvent& event) {
  if (is_shared_read(event)) return "reads";
  if (is_async_write(event)) return "copies into";
  return event.action == Action::atomic ? "atomically updates" : "writes";
}

std::string line_text(const KernelLine& line) { return text("{}:{}", base_name(line.file), line.line); }

// From the outside in, where the two part. That is the code which could order them.
std::pair<std::string, std::string> parting_places(const BlockFault& fault) {
  const std::vector<KernelLine>& first = fault.first.lines;
  const std::vector<KernelLine>& second = fault.second.lines;
  if (first.empty() || second.empty()) return {"the first", "the second"};
  const auto [one, other] = std::mismatch(first.rbegin(), first.rend() - 1, second.rbegin(), second.rend() - 1,
                                          [](const auto& a, const auto& b) { return line_text(a) == line_text(b); });
  return {line_text(*one), line_text(*other)};
}

std::string chain_text(const std::vector<KernelLine>& lines) {
  std::string chain;
  for (const KernelLine& line : lines) chain += text("{}:{} ", line.file, line.line);
  return chain;
}

void add_step(Finding& finding, const char* label, const BlockStep& step, std::string_view deed,
              const BlockLaunch& launch) {
  finding.detail(label, text("{} {}", thread_text(step, launch), deed));
  add_kernel_lines(finding, step.lines);
}

void add_block_launch(Finding& finding, const std::vector<KernelLine>& lines, const BlockLaunch& launch) {
  if (launch.author != Author::framework) blame_kernel_line(finding, lines);
  finding.detail("launch", shape_text(launch.shape));
  name_kernel(finding, launch.kernel->symbol);
  add_shape_values(finding, launch.shape);
  finding.history("replayed at", launch.replayed_at);
  finding.at = launch.stack;
  finding.at_label = launch.replayed_at != nullptr ? "put in a graph at" : "launched at";
  if (lines.empty() && launch.author == Author::user) finding.note("build with -lineinfo to see the kernel's lines");
}

const char* barrier_call(const BlockLaunch& launch) {
  return launch.author == Author::triton ? "tl.debug_barrier()" : "__syncthreads()";
}

void add_race_help(Finding& finding, const BlockFault& race, const BlockLaunch& launch) {
  const auto [first, second] = parting_places(race);
  const char* barrier =
      race.is_within_warp() && launch.author != Author::triton ? "__syncwarp()" : barrier_call(launch);
  if (race.is_update) {
    finding.help("update it with an atomic, such as atomicAdd, or give each thread its own element");
  } else if (is_async_write(race.first.event)) {
    finding.help("wait for the copy, with cp.async.wait_group or its mbarrier, and then call {}, before {}", barrier,
                 second);
  } else if (race.first.event.instruction == race.second.event.instruction) {
    finding.help("give each thread its own element, or choose among their values with an atomic");
  } else if (first != second) {
    finding.help("call {} after {} and before {}, where every thread of the {} comes to it", barrier, first, second,
                 race.is_within_warp() ? "warp" : "block");
  } else {
    finding.help("call {} between the steps of {}: read into a variable, call it, store, and call it again", barrier,
                 first);
  }
  if (race.is_within_warp() && !race.is_update)
    finding.note(
        "the lanes of a warp need not move together, and the compiler may move a read past another lane's write");
}

Finding shared_race(const BlockFault& race, const BlockLaunch& launch) {
  const bool is_one_thread = race.first.event.thread == race.second.event.thread;
  Finding finding(race.is_within_warp() ? Rule::block_warp_race : Rule::block_race,
                  "{} has a race in shared memory: a thread {} bytes that {} {}, with no {} between them",
                  kernel_text(launch.kernel->symbol), shared_verb(race.second.event),
                  is_one_thread           ? "it"
                  : race.is_within_warp() ? "another of its warp"
                                          : "another",
                  shared_verb(race.first.event), is_async_write(race.first.event) ? "wait and barrier" : "barrier");
  const uint64_t offset = race.address - std::min<uint64_t>(race.address, launch.shared.start);
  add_step(finding, "first", race.first, text("{} offset {}", shared_verb(race.first.event), offset), launch);
  add_step(finding, "second", race.second, text("{} it", shared_verb(race.second.event)), launch);
  finding.value("offset", offset);
  add_block_launch(finding, race.second.lines, launch);
  add_race_help(finding, race, launch);
  return finding;
}

Finding barriers_differ(const BlockFault& fault, const BlockLaunch& launch) {
  Finding finding(
      Rule::block_barrier,
      "the threads of {} meet at different barriers: only {} of {} come to one, and the next one releases them",
      kernel_text(launch.kernel->symbol), fault.threads, volume(launch.shape.block));
  add_step(finding, "waits", fault.first, "waits here", launch);
  add_step(finding, "skips", fault.second, "goes past it, and waits here", launch);
  finding.note("from then on they are one barrier apart");
  add_block_launch(finding, fault.first.lines, launch);
  return finding.help("move that {} out of its branch or loop, so that every thread of the block comes to it",
                      barrier_call(launch));
}

Finding unwritten_shared(const BlockFault& fault, const BlockLaunch& launch) {
  Finding finding(Rule::block_uninitialised, "{} computes a result from shared memory that nothing wrote",
                  kernel_text(launch.kernel->symbol));
  const uint64_t offset = fault.address - std::min<uint64_t>(fault.address, launch.shared.start);
  add_step(finding, "read", fault.first, text("reads offset {}", offset), launch);
  add_step(finding, "result", fault.second, "stores it", launch);
  finding.value("offset", offset);
  finding.note("shared memory holds what an earlier kernel left, and a weight of 0 does not remove a NaN");
  add_block_launch(finding, fault.first.lines, launch);
  return finding.help("fill the elements that are not loaded with zeros, or do not read them");
}

Finding lost_update(const BlockFault& fault, const BlockLaunch& launch) {
  Finding finding(Rule::block_lost_update,
                  "threads of {} race to update the same element of {}: the update is not atomic, so some are lost",
                  kernel_text(launch.kernel->symbol),
                  launch.buffer ? allocation_text(*launch.buffer) : "global memory");
  const std::string place = launch.buffer ? text("offset {}", fault.address - launch.buffer->address) : "it";
  add_step(finding, "first", fault.first, text("reads {}, and stores what it makes of it", place), launch);
  add_step(finding, "second", fault.second, "does so too", launch);
  add_block_launch(finding, fault.first.lines, launch);
  if (launch.buffer) add_history(finding.value("offset", fault.address - launch.buffer->address), *launch.buffer);
  return finding.help("use an atomic, such as {}, or reduce first and let one thread store",
                      launch.author == Author::triton ? "tl.atomic_add" : "atomicAdd");
}

Finding early_read(const BlockFault& fault, const BlockLaunch& launch) {
  Finding finding(Rule::block_race,
                  "{} has a race in {}: a thread reads what another of its block stores, with no barrier between them",
                  kernel_text(launch.kernel->symbol),
                  launch.buffer ? allocation_text(*launch.buffer) : "global memory");
  const std::string place = launch.buffer ? text("offset {}", fault.address - launch.buffer->address) : "it";
  add_step(finding, "first", fault.first, text("writes {}", place), launch);
  add_step(finding, "second", fault.second, "reads it", launch);
  add_block_launch(finding, fault.second.lines, launch);
  if (launch.buffer) add_history(finding.value("offset", fault.address - launch.buffer->address), *launch.buffer);
  add_race_help(finding, fault, launch);
  return finding;
}

}  // namespace

Finding explain_block_fault(const BlockFault& fault, const BlockLaunch& launch) {
  constexpr std::array kRules{shared_race, barriers_differ, unwritten_shared, lost_update, early_read};
  Finding finding = kRules.at(static_cast<size_t>(fault.kind))(fault, launch);
  const std::string one = chain_text(fault.first.lines);
  const std::string other = fault.kind == BlockFault::Kind::race ? chain_text(fault.second.lines) : one;
  finding.cause = text("block {} {} {}{}", static_cast<int>(fault.kind), address_of(launch.kernel),
                       std::min(one, other), std::max(one, other));
  return finding.value("block_index", position_in(launch.shape.grid, fault.first.block))
      .value("thread_index", position_in(launch.shape.block, fault.first.event.thread));
}

Finding past_shared_memory(const AccessSample& access, const std::vector<KernelLine>& lines,
                           const BlockLaunch& launch) {
  constexpr uint64_t kWrappedAround = 1 << 23;
  const uint64_t size = launch.shared.static_bytes + launch.shape.dynamic_shared;
  const int64_t offset = static_cast<int64_t>(access.address - launch.shared.start) -
                         static_cast<int64_t>(access.address >= kWrappedAround ? 2 * kWrappedAround : 0);
  Finding finding(Rule::block_out_of_bounds, "{} {} {} of its {} of shared memory", kernel_text(launch.kernel->symbol),
                  access.kind == AccessKind::read ? "read" : "wrote", offset < 0 ? "before the start" : "past the end",
                  counted(size, "byte"));
  const Dimensions block{access.block[0], access.block[1], access.block[2]};
  const Dimensions thread{access.thread[0], access.thread[1], access.thread[2]};
  finding.detail("access", text("{} at offset {}, by block {}, thread {}", counted(access.bytes, "byte"), offset,
                                dimensions_text(block), dimensions_text(thread)));
  add_kernel_lines(finding, lines);
  finding.detail("shared", text("the kernel declares {}, and the launch gives it {} more",
                                counted(launch.shared.static_bytes, "byte"), launch.shape.dynamic_shared));
  finding.value("offset", offset).value("access_bytes", uint64_t{access.bytes}).value("limit", size);
  finding.value("block_index", block).value("thread_index", thread);
  add_block_launch(finding, lines, launch);
  finding.cause = text("{} {}", info(finding.rule).id, address_of(launch.kernel));
  if (offset >= 0 && (launch.shape.dynamic_shared != 0 || size == 0))
    finding.help("give the launch the size that its extern __shared__ array needs, in bytes and not in elements");
  if (size != 0) finding.help("check the index against the shared array's size");
  return finding;
}

}  // namespace cudaguard
