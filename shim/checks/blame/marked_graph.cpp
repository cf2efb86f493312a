#include "checks/blame/marked_graph.h"

#include <algorithm>
#include <map>
#include <span>

#include "gpu/driver.h"
#include "gpu/graph_layout.h"
#include "state/modules.h"
#include "state/streams.h"

namespace cudaguard {
namespace {

// Nodes that run one after another share a word, so a graph needs as many words as it has branches.
struct Chain {
  CUgraphNode last = nullptr;
  CUdeviceptr word = 0;  // none until its first kernel
};

class Marking {
 public:
  Marking(CUgraph graph, Graph& known, const CopyPlan& plan) : graph_(graph), known_(known), plan_(plan) {}

  bool mark_all() {
    const auto nodes = nodes_of(graph_);
    if (!nodes || !std::ranges::all_of(*nodes, [&](CUgraphNode node) { return mark(node); })) return false;
    return kernels_ == known_.kernels.size() &&
           std::ranges::all_of(chains_, [&](const Chain& chain) { return end_chain(chain); });
  }

  [[nodiscard]] bool ends_overlaps() const { return ends_overlaps_; }

 private:
  // A marker waits for the end of all that its kernel depends on, so the two no longer overlap.
  bool mark(CUgraphNode node) {
    CUgraphNodeType type{};
    const std::optional<Dependencies> after = dependencies_of(node);
    if (!after || (after->may_overlap && !plan_.may_end_overlaps) || !driver().node_type(node, &type)) return false;
    ends_overlaps_ = ends_overlaps_ || after->may_overlap;
    Chain& chain = extend_chain(node, after->nodes);
    if (type != CU_GRAPH_NODE_TYPE_KERNEL) return can_be_copied(type) && follow_additions(node, *after);
    if (!is_next_known_kernel(node)) return false;
    kernels_++;
    if (!plan_.additions.empty() && !plan_.additions[kernels_ - 1].empty()) owed_[node] = plan_.additions[kernels_ - 1];
    return plan_.has_markers ? put_marker_before(node, *after, chain) : follow_additions(node, *after);
  }

  bool put_marker_before(CUgraphNode node, const Dependencies& after, Chain& chain) {
    if (chain.word == 0 && (chain.word = take_word()) == 0) return false;
    if (after.nodes.size() == 1 && owed_.contains(after.nodes[0]))
      return add_behind(after.nodes[0], chain.word, kernels_) && follow_additions(node, after);
    std::vector<CUgraphNode> ends = after.nodes;
    for (CUgraphNode& end : ends) {
      if (!add_behind(end)) return false;
      if (last_added_.contains(end)) end = last_added_[end];
    }
    CUgraphNode marker = add_write(chain.word, kernels_, ends);
    if (marker == nullptr || !driver().add_edges(graph_, &marker, &node, 1)) return false;
    for (CUgraphNode earlier : after.nodes) drop_edge(earlier, node, after);
    return true;
  }

  bool end_chain(const Chain& chain) {
    if (owed_.contains(chain.last)) return add_behind(chain.last, chain.word);
    return chain.word == 0 || add_write(chain.word, 0, {&chain.last, 1}) != nullptr;
  }

  bool follow_additions(CUgraphNode node, const Dependencies& after) {
    for (CUgraphNode earlier : after.nodes) {
      if (!add_behind(earlier)) return false;
      if (!last_added_.contains(earlier)) continue;
      if (!driver().add_edges(graph_, &last_added_[earlier], &node, 1)) return false;
      drop_edge(earlier, node, after);
    }
    return true;
  }

  // Another node now keeps that order. With the old edge too, a chain would be branches, which run far slower.
  void drop_edge(CUgraphNode earlier, CUgraphNode node, const Dependencies& after) {
    if (!after.may_overlap) driver().remove_edges(graph_, &earlier, &node, 1);
  }

  // They wait until the next node is known, since the last of them can write its marker.
  bool add_behind(CUgraphNode node, CUdeviceptr word = 0, uint32_t mark = 0) {
    const auto owed = owed_.extract(node);
    if (!owed) return true;
    *owed.mapped().back().marker = word;
    *owed.mapped().back().mark = mark;
    CUgraphNode last = node;
    for (const Addition& each : owed.mapped()) {
      if (!driver().add_kernel_node(&last_added_[node], graph_, &last, 1, &each.launch)) return false;
      last = last_added_[node];
    }
    return true;
  }

  Chain& extend_chain(CUgraphNode node, const std::vector<CUgraphNode>& after) {
    size_t index = chains_.size();
    for (CUgraphNode earlier : after) {
      if (const auto open = chain_ending_in_.extract(earlier)) {
        index = open.mapped();
        break;
      }
    }
    if (index == chains_.size()) chains_.emplace_back();
    chain_ending_in_[node] = index;
    chains_[index].last = node;
    return chains_[index];
  }

  [[nodiscard]] bool is_next_known_kernel(CUgraphNode node) const {
    CUDA_KERNEL_NODE_PARAMS launch{};
    if (kernels_ == known_.kernels.size() || !driver().node_kernel(node, &launch)) return false;
    const Work& expected = known_.kernels[kernels_];
    CUfunction function = launch.func != nullptr ? launch.func : reinterpret_cast<CUfunction>(launch.kern);
    return (launch.ctx == nullptr || launch.ctx == context_) &&
           expected.shape.grid == Dimensions{launch.gridDimX, launch.gridDimY, launch.gridDimZ} &&
           expected.kernel->symbol == kernel_of(function).symbol;
  }

  // It goes back to the pool once no record of a replay refers to it.
  CUdeviceptr take_word() {
    const std::shared_ptr<MarkerPool> pool = marker_pool(context_);
    const MarkerPool::Slot slot = pool->take();
    if (slot.words == nullptr) return 0;
    slot.words->started = 0;
    known_.chain_words.emplace_back(&slot.words->started, [pool, slot](const auto*) { pool->give_back(slot); });
    return slot.address;
  }

  CUgraphNode add_write(CUdeviceptr word, uint32_t value, std::span<const CUgraphNode> after) {
    CUstreamBatchMemOpParams write{};
    write.writeValue.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32;
    write.writeValue.address = word;
    write.writeValue.value = value;
    const CUDA_BATCH_MEM_OP_NODE_PARAMS parameters{context_, 1, &write, 0};
    CUgraphNode node = nullptr;
    return driver().add_write_node(&node, graph_, after.data(), after.size(), &parameters) ? node : nullptr;
  }

  CUgraph graph_;
  Graph& known_;
  CopyPlan plan_;
  std::map<CUgraphNode, std::span<const Addition>> owed_;  // this and the next: behind each kernel
  std::map<CUgraphNode, CUgraphNode> last_added_;
  bool ends_overlaps_ = false;
  CUcontext context_ = current_context();
  std::vector<Chain> chains_;
  std::map<CUgraphNode, size_t> chain_ending_in_;
  uint32_t kernels_ = 0;
};

}  // namespace

MarkedInstance instantiate_with_markers(CUgraph graph, uint64_t flags, Graph& known, const CopyPlan& plan) {
  constexpr uint64_t kHarmlessFlags =
      CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
  const RelaxedCapture relaxed;
  CUgraph copy = nullptr;
  if ((flags & ~kHarmlessFlags) != 0 || current_context() == nullptr || !driver().clone_graph(&copy, graph)) return {};
  CUgraphExec instance = nullptr;
  const size_t earlier_words = known.chain_words.size();
  Marking marking(copy, known, plan);
  const bool is_made = marking.mark_all() && driver().instantiate(&instance, copy, flags);
  driver().destroy_graph(copy);
  if (!is_made) known.chain_words.resize(earlier_words);
  return is_made ? MarkedInstance{instance, marking.ends_overlaps()} : MarkedInstance{};
}

}  // namespace cudaguard
