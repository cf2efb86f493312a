#include "instrument/subject.h"

#include <algorithm>
#include <map>

#include "instrument/descriptors.h"
#include "state/sequence.h"

namespace cudaguard {
namespace {

void list_buffers(Subject& subject) {
  std::vector<Allocation> sorted;
  for (const PointerArgument& each : subject.arguments.pointers) sorted.push_back(each.buffer);
  std::ranges::sort(sorted, {}, &Allocation::address);
  for (const Allocation& buffer : sorted) {
    if (subject.buffers.size() == kMostProbedBuffers) break;
    if (subject.buffers.empty() || buffer.address >= subject.buffers.back().end()) subject.buffers.push_back(buffer);
  }
}

// The kernel's code must have been loaded.
void mark_descriptors(const Work& launch, LaunchBuffers& arguments) {
  for (PointerArgument& each : arguments.pointers)
    each.described = use_of_descriptor(launch, each.place, each.buffer, arguments.author);
}

// A buffer that is newer than the node has only taken the place of the one that it was given.
std::vector<PointerArgument> pointers_of(const Work& node) {
  LaunchBuffers arguments;
  read_buffers(node, arguments);
  mark_descriptors(node, arguments);
  std::erase_if(arguments.pointers, [&](const auto& each) { return each.buffer.allocated > node.sequence; });
  return std::move(arguments.pointers);
}

std::vector<Subject> with_jobs_for_single_nodes(const std::vector<Subject>& subjects, bool has_room_for_all) {
  std::vector<Subject> repeated;
  for (const Subject& subject : subjects) {
    // Without that room, one job is for all of the nodes, or for all but the first.
    const bool sets_first_apart = has_room_for_all || subject.arguments.author < Author::framework;
    const size_t nodes = subject.nodes.size();
    repeated.push_back(subject);
    repeated.back().takes_one_node = sets_first_apart || nodes == 1;
    if (sets_first_apart && nodes > 1) repeated.insert(repeated.end(), has_room_for_all ? nodes - 1 : 1, subject);
  }
  return repeated;
}

}  // namespace

std::shared_ptr<const Footprint> footprint_of(const LaunchRun& run, const std::vector<PointerArgument>& pointers) {
  Footprint footprint;
  LaunchRun with_descriptors = run;
  for (const PointerArgument& each : pointers) {
    const auto is_its = [&](const auto& touched) { return touched.buffer == each.buffer.allocated; };
    if (!each.described || std::ranges::any_of(with_descriptors, is_its)) continue;
    const Allocation& buffer = each.buffer;
    with_descriptors.push_back(
        {buffer.allocated, {touch_through_descriptor(*each.described, each.pointer - buffer.address, buffer.size)}});
  }
  for (const auto& [buffer, touches] : with_descriptors) {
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

std::vector<KernelLine> Subject::lines_of(uint32_t instruction) const {
  if (!cubin || !has_instruction(instruction) || !has_line_table(*cubin)) return {};
  return lines_at(*cubin, kernel->symbol, offset_of(instruction));
}

Subject subject_of(const Launch& launch, const LaunchBuffers& arguments, bool is_routine) {
  Subject subject{launch.kernel, launch.call.shape, launch.stack, current_sequence(), arguments, {}, is_routine};
  if (current_library_call != nullptr) subject.library_function = current_library_call->function;
  mark_descriptors(whole_work(launch), subject.arguments);
  subject.function = launch.call.function;
  if (arguments.author < Author::framework) subject.argument_bytes = {whole_work(launch).arguments};
  subject.device = launch.stream->identity().device;
  list_buffers(subject);
  return subject;
}

std::vector<Subject> subjects_of(const Replay& replay) {
  std::vector<Subject> subjects;
  std::map<std::tuple<const Kernel*, Dimensions, Dimensions>, size_t> places;
  for (const Work& node : replay.graph->kernels) {
    const auto [place, is_new] = places.try_emplace({node.kernel, node.shape.grid, node.shape.block}, subjects.size());
    if (is_new) subjects.push_back({node.kernel, node.shape, node.stack});
    Subject& subject = subjects[place->second];
    subject.nodes.push_back(&node);
    subject.argument_bytes.push_back(node.arguments);
    subject.sequence = node.sequence;
    std::ranges::move(pointers_of(node), std::back_inserter(subject.arguments.pointers));
  }
  for (Subject& subject : subjects) {
    subject.replayed_at = replay.stack;
    subject.device = replay.stream->identity().device;
    subject.arguments.author = author_of(*subject.kernel, subject.stack);
    list_buffers(subject);
  }
  if (shares_jobs(*replay.graph)) return subjects;
  return with_jobs_for_single_nodes(subjects, replay.graph->kernels.size() <= kMostSubjectsAtOnce);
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
