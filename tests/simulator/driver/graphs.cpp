// The structure of graphs. A graph runs its nodes in the order of its list, which respects their dependencies.
#include <algorithm>
#include <span>

#include "simulator/driver/patches.h"
#include "simulator/driver/state.h"

namespace simulator {

CUgraphNode add_node(CUgraph graph, CUgraphNodeType type, std::vector<CUgraphNode> after,
                     std::function<void(CUstream)> operation) {
  graph->nodes.push_back(std::move(operation));
  return graph->shapes.emplace_back(std::make_shared<CUgraphNode_st>(type, std::move(after))).get();
}

namespace {

size_t index_of(CUgraph graph, CUgraphNode node) {
  return std::ranges::find(graph->shapes, node, &std::shared_ptr<CUgraphNode_st>::get) - graph->shapes.begin();
}

}  // namespace

CUresult replace_operation(CUgraphExec instance, CUgraphNode node, std::function<void(CUstream)> operation) {
  const std::lock_guard lock(state().mutex);
  auto* contents = reinterpret_cast<CUgraph>(instance);
  contents->nodes.at(index_of(contents, node)) = std::move(operation);
  return CUDA_SUCCESS;
}

namespace {

CUgraph clone(CUgraph original) {
  auto* copy = new CUgraph_st(*original);
  for (auto& shape : copy->shapes) shape = std::make_shared<CUgraphNode_st>(*shape);
  for (const auto& shape : copy->shapes) {
    for (CUgraphNode& earlier : shape->after) earlier = copy->shapes.at(index_of(original, earlier)).get();
  }
  return copy;
}

CUgraphNode add_inner_graph(CUgraph graph, CUgraphNodeType type, std::span<const CUgraphNode> after, CUgraph inner) {
  return add_node(graph, type, {after.begin(), after.end()}, [owned = std::shared_ptr<CUgraph_st>(inner)](CUstream on) {
    for (const auto& operation : owned->nodes) {
      if (!on->faulted) operation(on);
    }
  });
}

CUresult list(const std::vector<CUgraphNode>& all, CUgraphNode* into, size_t* count) {
  if (into != nullptr) std::copy_n(all.begin(), std::min(*count, all.size()), into);
  *count = all.size();
  return CUDA_SUCCESS;
}

}  // namespace
}  // namespace simulator

using namespace simulator;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuGraphClone(CUgraph* copy, CUgraph original) {
  *copy = clone(original);
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;  // so that the next one is likely to get the same handle
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec instance) { return cuGraphDestroy(reinterpret_cast<CUgraph>(instance)); }

CUresult cuGraphExecUpdate(CUgraphExec instance, CUgraph graph, CUgraphExecUpdateResultInfo* /*result*/) {
  const std::lock_guard lock(state().mutex);
  auto& contents = *reinterpret_cast<CUgraph>(instance);
  contents.nodes = graph->nodes;
  bind_to_patches(contents);
  return CUDA_SUCCESS;
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec instance, CUgraphNode node, CUgraph child) {
  CUgraph_st holder;
  add_inner_graph(&holder, CU_GRAPH_NODE_TYPE_GRAPH, {}, clone(child));
  return replace_operation(instance, node, holder.nodes[0]);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  std::vector<CUgraphNode> all;
  for (const auto& shape : graph->shapes) all.push_back(shape.get());
  return list(all, nodes, count);
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  *type = node->type;
  return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* launch) {
  *launch = node->launch;
  return CUDA_SUCCESS;
}

#undef cuGraphNodeGetDependencies
CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* after, size_t* count) {
  return node->overlaps ? CUDA_ERROR_LOSSY_QUERY : list(node->after, after, count);
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode* after, CUgraphEdgeData* edges, size_t* count) {
  if (edges != nullptr && node->overlaps)
    edges[0] = {CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
  return list(node->after, after, count);
}

// An edge may point backwards only from the newest node, which then goes just before the other.
#undef cuGraphAddDependencies
CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t /*count*/) {
  (*to)->after.push_back(*from);
  if (index_of(graph, *from) < index_of(graph, *to)) return CUDA_SUCCESS;
  const auto place = static_cast<ptrdiff_t>(index_of(graph, *to));
  std::rotate(graph->nodes.begin() + place, graph->nodes.end() - 1, graph->nodes.end());
  std::rotate(graph->shapes.begin() + place, graph->shapes.end() - 1, graph->shapes.end());
  return CUDA_SUCCESS;
}

#undef cuGraphRemoveDependencies
CUresult cuGraphRemoveDependencies(CUgraph /*graph*/, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  for (size_t edge = 0; edge < count; edge++) {
    if (std::erase(to[edge]->after, from[edge]) == 0) return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphAddBatchMemOpNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                                  const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  const auto write = batch->paramArray[0].writeValue;
  *node = add_node(graph, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, {after, after + count}, [write](CUstream) {
    *reinterpret_cast<uint32_t*>(contents_of(write.address, sizeof write.value)) = write.value;
  });
  return CUDA_SUCCESS;
}

// These two succeed, and change nothing that runs.
CUresult cuGraphNodeSetEnabled(CUgraphExec /*instance*/, CUgraphNode /*node*/, unsigned /*is_enabled*/) {
  return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode /*node*/, const CUDA_KERNEL_NODE_PARAMS* /*launch*/) {
  return CUDA_SUCCESS;
}

CUresult cuGraphAddHostNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                            const CUDA_HOST_NODE_PARAMS* call) {
  *node = add_node(graph, CU_GRAPH_NODE_TYPE_HOST, {after, after + count},
                   [call = *call](CUstream) { call.fn(call.userData); });
  return CUDA_SUCCESS;
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                                  CUgraph child) {
  *node = add_inner_graph(graph, CU_GRAPH_NODE_TYPE_GRAPH, {after, count}, clone(child));
  return CUDA_SUCCESS;
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph /*graph*/, CUcontext /*context*/,
                                        unsigned /*value*/, unsigned /*flags*/) {
  *handle = 1;
  return CUDA_SUCCESS;
}

// Only for a conditional node, whose one body always runs.
CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, const CUgraphEdgeData* /*edges*/,
                        size_t count, CUgraphNodeParams* parameters) {
  auto* body = new CUgraph_st;
  *node = add_inner_graph(graph, CU_GRAPH_NODE_TYPE_CONDITIONAL, {after, count}, body);
  (*node)->body = body;
  parameters->conditional.phGraph_out = &(*node)->body;
  return CUDA_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
