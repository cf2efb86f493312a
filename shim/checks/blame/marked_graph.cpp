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
  Marking(CUgraph graph, Graph& known, bool may_end_overlaps)
      : graph_(graph), known_(known), may_end_overlaps_(may_end_overlaps) {}

  bool mark_all() {
    const auto nodes = nodes_of(graph_);
    if (!nodes || !std::ranges::all_of(*nodes, [&](CUgraphNode node) { return mark(node); })) return false;
    return kernels_ == known_.kernels.size() && std::ranges::all_of(chains_, [&](const Chain& chain) {
             return chain.word == 0 || add_write(chain.word, 0, {&chain.last, 1}) != nullptr;
           });
  }

  [[nodiscard]] bool ends_overlaps() const { return ends_overlaps_; }

 private:
  // A marker waits for the end of all that its kernel depends on, so the two no longer overlap.
  bool mark(CUgraphNode node) {
    CUgraphNodeType type{};
    const std::optional<Dependencies> after = dependencies_of(node);
    if (!after || (after->may_overlap && !may_end_overlaps_) || !driver().node_type(node, &type)) return false;
    ends_overlaps_ = ends_overlaps_ || after->may_overlap;
    Chain& chain = extend_chain(node, after->nodes);
    if (type != CU_GRAPH_NODE_TYPE_KERNEL) return can_be_copied(type);
    if (!is_next_known_kernel(node) || (chain.word == 0 && (chain.word = take_word()) == 0)) return false;
    CUgraphNode marker = add_write(chain.word, ++kernels_, after->nodes);
    if (marker == nullptr || !driver().add_edges(graph_, &marker, &node, 1)) return false;
    // The marker now keeps that order. With the old edges too, a chain would be branches, which run far slower.
    const std::vector<CUgraphNode> same_node(after->nodes.size(), node);
    if (!after->may_overlap && !same_node.empty())
      driver().remove_edges(graph_, after->nodes.data(), same_node.data(), same_node.size());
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
  bool may_end_overlaps_;
  bool ends_overlaps_ = false;
  CUcontext context_ = current_context();
  std::vector<Chain> chains_;
  std::map<CUgraphNode, size_t> chain_ending_in_;
  uint32_t kernels_ = 0;
};

}  // namespace

MarkedInstance instantiate_with_markers(CUgraph graph, uint64_t flags, Graph& known, bool may_end_overlaps) {
  constexpr uint64_t kHarmlessFlags =
      CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
  const RelaxedCapture relaxed;
  CUgraph copy = nullptr;
  if ((flags & ~kHarmlessFlags) != 0 || current_context() == nullptr || !driver().clone_graph(&copy, graph)) return {};
  CUgraphExec instance = nullptr;
  Marking marking(copy, known, may_end_overlaps);
  const bool is_made = marking.mark_all() && driver().instantiate(&instance, copy, flags);
  driver().destroy_graph(copy);
  if (!is_made) known.chain_words.clear();
  return is_made ? MarkedInstance{instance, marking.ends_overlaps()} : MarkedInstance{};
}

}  // namespace cudaguard
