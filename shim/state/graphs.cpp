#include "state/graphs.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "options/checkers.h"
#include "rules/argument_types.h"
#include "state/allocations.h"
#include "state/sequence.h"
#include "state/tensors.h"
#include "support/address.h"
#include "support/lifetime.h"
#include "support/text.h"

namespace cudaguard {
namespace {

// The end of one buffer is often the start of the next. It is meant as an end if a pointer of the same type leads to
// it.
bool ends_a_range(uintptr_t pointer, const Argument& argument, std::span<const Argument> all) {
  std::optional<Allocation> before = tensor_at(pointer - 1);
  if (!before) before = live_allocation_at(pointer - 1);
  return before && before->end() == pointer && std::ranges::any_of(all, [&](const Argument& other) {
           return other.type == argument.type && other.size == sizeof(void*) && before->holds(other.value.value_or(0));
         });
}

// Words inside structs are left out, unless they are among the inputs: padding may hold a stale pointer that no kernel
// follows. An array of pointers, which is how PyTorch's elementwise kernels get theirs, has none.
std::vector<Graph::BufferUse> buffers_of(const Work& launch, std::span<const uintptr_t> inputs = {}) {
  std::vector<Graph::BufferUse> uses;
  const std::vector<Argument> arguments = typed_arguments(launch);
  for (const Argument& argument : arguments) {
    const bool is_array = starts_with_any(argument.type, "std::array<char*|at::detail::Array<char*");
    const bool is_struct = argument.size != sizeof(void*) && !is_array;
    if (argument.size < sizeof(void*) || (is_struct && inputs.empty())) continue;
    for (size_t at = 0; at < argument.size; at += sizeof(void*)) {
      const uintptr_t pointer = launch.argument_word(argument.offset + at, sizeof(void*)).value_or(0);
      if (is_struct && std::ranges::count(inputs, pointer) == 0) continue;
      const auto block = live_allocation_at(pointer);
      if (!block || argument.is_number() || ends_a_range(pointer, argument, arguments)) continue;
      const auto tensor = tensor_at(pointer);
      if (tensor && tensor->freed == 0 && !tensor->in_graph_pool) {
        watch_tensor(pointer);
        uses.push_back({tensor->address, 0, argument.index, pointer, tensor->allocated, is_struct});
      } else {
        uses.push_back({block->address, 0, argument.index, pointer, 0, is_struct});
      }
    }
  }
  return uses;
}

struct GraphUnderConstruction {
  std::vector<Work> kernels;
  std::map<std::pair<uintptr_t, Sequence>, Graph::BufferUse> buffers;
  std::vector<CUgraph> bodies;  // graphs of their own, which the program may still add to
  std::vector<CUgraphNode> child_nodes;
  NodeOrigins origins;

  void add(Work launch, const std::vector<Graph::BufferUse>& uses) {
    for (const Graph::BufferUse& use : uses) add_use(use, kernels.size());
    launch.sequence = next_sequence();
    kernels.push_back(std::move(launch));
  }

  void add_use(Graph::BufferUse use, size_t kernels_before) {
    use.kernel += kernels_before;
    Graph::BufferUse& first = buffers.try_emplace({use.buffer, use.tensor}, use).first->second;
    first.is_input_only = first.is_input_only && use.is_input_only;
  }

  void add_kernels_of(const GraphUnderConstruction& other, bool with_buffers) {
    for (const auto& [key, use] : other.buffers) {
      if (with_buffers) add_use(use, kernels.size());
    }
    kernels.insert(kernels.end(), other.kernels.begin(), other.kernels.end());
  }
};

struct Graphs {
  static constexpr LockRank kRank = LockRank::graphs;

  std::map<uint64_t, std::pair<Capture, GraphUnderConstruction>> captures;
  std::map<const void*, GraphUnderConstruction> graphs;
  std::map<const void*, std::shared_ptr<Instance>> instances;

  // With the kernels of its bodies. Those may never run, so their buffers need not be there.
  [[nodiscard]] GraphUnderConstruction flattened(CUgraph graph) const {
    GraphUnderConstruction whole;
    const auto found = graphs.find(graph);
    if (found == graphs.end()) return whole;
    whole.add_kernels_of(found->second, true);
    for (CUgraph body : found->second.bodies) whole.add_kernels_of(flattened(body), false);
    return whole;
  }

  void forget(const void* graph) {
    const auto entry = graphs.extract(graph);
    if (!entry) return;
    for (CUgraph body : entry.mapped().bodies) forget(body);
  }
};

RESET_BY_FORK std::atomic<Sequence> last_edit{0};

// Rises under the registry's lock.
constinit std::atomic<uint64_t> instance_changes{1};

// Spares a replay the registry's lock, for as long as no instance has changed and nothing was freed.
struct RecentReplays {
  struct Entry {
    CUgraphExec instance = nullptr;
    std::array<uint64_t, 3> counts{};
    std::weak_ptr<Instance> record;
    std::weak_ptr<const Graph> graph;
  };
  std::array<Entry, 127> entries;
};

}  // namespace

RESET_BY_FORK std::atomic<size_t> capture_count{0};
RESET_BY_FORK std::atomic<size_t> graphics_captures{0};

void record_capture(const Capture& capture) {
  const Locked<Graphs> registry;
  registry->captures[capture.id].first = capture;
  capture_count = registry->captures.size();
}

void record_capture_broken(uint64_t id, std::string call, const Stack* at) {
  const Locked<Graphs> registry;
  const auto found = registry->captures.find(id);
  if (found == registry->captures.end() || !found->second.first.broken_by.empty()) return;
  found->second.first.broken_by = std::move(call);
  found->second.first.broken_at = at;
}

void record_captured_kernel(uint64_t id, Work launch, std::span<const uintptr_t> inputs) {
  const std::vector<Graph::BufferUse> uses = buffers_of(launch, inputs);
  const Locked<Graphs> registry;
  const auto found = registry->captures.find(id);
  if (found != registry->captures.end()) found->second.second.add(std::move(launch), uses);
}

void record_capture_ended(uint64_t id, CUgraph graph) {
  const Locked<Graphs> registry;
  auto ended = registry->captures.extract(id);
  // It may have had nodes before, or got some by hand during the capture.
  if (ended && graph != nullptr) {
    GraphUnderConstruction& whole = registry->graphs[graph];
    whole.add_kernels_of(ended.mapped().second, true);
    ended.mapped().second.origins.merge(whole.origins);
    whole.origins = std::move(ended.mapped().second.origins);
  }
  capture_count = registry->captures.size();
}

std::optional<Capture> nearest_capture() {
  const auto nearness = [thread = gettid()](const auto& entry) {
    const Capture& capture = entry.second.first;
    return std::tuple(capture.thread == thread, capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL, capture.id);
  };
  const Locked<Graphs> registry;
  if (registry->captures.empty()) return std::nullopt;
  return std::ranges::max_element(registry->captures, {}, nearness)->second.first;
}

std::optional<Capture> capture_begun_on(CUstream stream) {
  const Locked<Graphs> registry;
  for (const auto& [id, entry] : registry->captures) {
    const Capture& capture = entry.first;
    if (capture.stream == stream && (stream != CU_STREAM_PER_THREAD || capture.thread == gettid())) return capture;
  }
  return std::nullopt;
}

void record_kernel_node(CUgraph graph, Work launch) {
  const std::vector<Graph::BufferUse> uses = buffers_of(launch);
  Locked<Graphs>()->graphs[graph].add(std::move(launch), uses);
}

void record_graph_created(CUgraph graph, CUgraph original) {
  const Locked<Graphs> registry;
  registry->forget(graph);
  if (original != nullptr) registry->graphs[graph] = registry->flattened(original);
}

void record_child_node(CUgraph graph, CUgraphNode node, CUgraph child) {
  const Locked<Graphs> registry;
  const GraphUnderConstruction copy = registry->flattened(child);
  registry->graphs[graph].add_kernels_of(copy, true);
  registry->graphs[graph].child_nodes.push_back(node);
}

void record_child_opened(CUgraphNode node, CUgraph child) {
  const Locked<Graphs> registry;
  for (auto& [handle, graph] : registry->graphs) {
    if (std::erase(graph.child_nodes, node) != 0) graph.bodies.push_back(child);
  }
}

void record_body(CUgraph graph, CUgraph body) {
  const Locked<Graphs> registry;
  registry->forget(body);
  registry->graphs[graph].bodies.push_back(body);
}

void record_instance(CUgraphExec instance, CUgraph graph, CUcontext context, bool is_update, bool takes_markers) {
  const auto instantiated = std::make_shared<Graph>();
  instantiated->takes_markers = takes_markers;
  const Locked<Graphs> registry;
  GraphUnderConstruction whole = registry->flattened(graph);
  instantiated->kernels = std::move(whole.kernels);
  for (const auto& [key, use] : whole.buffers) instantiated->buffers.push_back(use);
  std::ranges::stable_sort(instantiated->buffers, {}, &Graph::BufferUse::kernel);
  std::shared_ptr<Instance>& record = registry->instances[instance];
  if (!record || !is_update) (record = std::make_shared<Instance>())->context = context;
  record->graph = instantiated;
  record->frees_seen = record->tensor_frees_seen = 0;
  instance_changes++;
}

void forget_instances_of(CUcontext context) {
  const Locked<Graphs> registry;
  std::erase_if(registry->instances, [&](const auto& entry) { return entry.second->context == context; });
  instance_changes++;
}

std::shared_ptr<Instance> instance_record(const void* instance) {
  const Locked<Graphs> registry;
  const auto found = registry->instances.find(instance);
  return found != registry->instances.end() ? found->second : std::make_shared<Instance>();
}

bool is_in_an_instance(const Allocation& block) {
  bool is_held = false;
  const Locked<Graphs> registry;
  for (const auto& [handle, instance] : registry->instances) {
    for (const Work& node : instance->graph->kernels)
      node.for_each_possible_address([&](uintptr_t word) { is_held = is_held || block.holds(word); });
  }
  return is_held;
}

void record_graph_destroyed(const void* graph_or_instance) {
  const Locked<Graphs> registry;
  registry->forget(graph_or_instance);
  instance_changes += registry->instances.erase(graph_or_instance);
}

// A call that added no node, such as an empty copy, finds the one before it.
void record_captured_origin(uint64_t capture, CUgraphNode node, NodeOrigin origin) {
  const Locked<Graphs> registry;
  const auto found = registry->captures.find(capture);
  if (found != registry->captures.end()) found->second.second.origins.emplace(node, std::move(origin));
}

void record_node_origin(CUgraph graph, CUgraphNode node, NodeOrigin origin) {
  Locked<Graphs>()->graphs[graph].origins[node] = std::move(origin);
}

void record_edited_origin(CUgraphNode node, const Work& launch) {
  const auto edit = [&](NodeOrigins& origins) {
    if (const auto found = origins.find(node); found != origins.end()) found->second.work = launch;
  };
  const Locked<Graphs> registry;
  for (auto& [id, capture] : registry->captures) edit(capture.second.origins);
  for (auto& [handle, graph] : registry->graphs) edit(graph.origins);
}

NodeOrigins node_origins_in(CUgraph graph) {
  const Locked<Graphs> registry;
  const auto found = registry->graphs.find(graph);
  return found != registry->graphs.end() ? found->second.origins : NodeOrigins();
}

void record_node_edit() { last_edit = next_sequence(); }

bool arguments_may_be_edited(const Work& kernel) { return kernel.sequence <= last_edit.load(); }

Replayed record_replay(CUgraphExec instance) {
  const uint64_t frees = free_count();
  const uint64_t tensor_frees = is_on(Checker::arguments) ? watched_tensor_frees() : 0;
  const std::array counts{instance_changes.load(), frees, tensor_frees};
  auto& entries = per_thread<RecentReplays>().entries;
  RecentReplays::Entry& recent = entries.at(address_of(instance) % entries.size());
  if (recent.instance == instance && recent.counts == counts) {
    if (Replayed known{recent.record.lock(), recent.graph.lock()}; known.record && known.graph) return known;
  }

  const std::shared_ptr<Instance> record = instance_record(instance);
  const Locked<Graphs> registry;
  if (!record->graph) return {record};
  recent = {instance, counts, record, record->graph};
  return {record, record->graph, std::exchange(record->frees_seen, frees) != frees,
          std::exchange(record->tensor_frees_seen, tensor_frees) != tensor_frees};
}

}  // namespace cudaguard
