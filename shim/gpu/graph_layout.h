// A graph's nodes and edges, as the driver holds them.
#pragma once

#include <cuda.h>

#include <optional>
#include <vector>

namespace cudaguard {

// For a driver function that lists nodes when it is given room, and counts them when it is not.
template <class Query>
std::optional<std::vector<CUgraphNode>> nodes_from(const Query& query) {
  size_t count = 0;
  if (!query(nullptr, &count)) return std::nullopt;
  std::vector<CUgraphNode> nodes(count);
  return count == 0 || query(nodes.data(), &count) ? std::optional(nodes) : std::nullopt;
}

// In the order in which they were added.
std::optional<std::vector<CUgraphNode>> nodes_of(CUgraph graph);

struct GraphNode {
  CUgraphNode handle = nullptr;
  CUgraphNodeType type{};
  std::vector<size_t> after{};  // earlier places in the list
};

// Each node stands behind those that it waits for. An edge that lets two kernels overlap counts as any other.
std::optional<std::vector<GraphNode>> layout_of(CUgraph graph);

// Right after a captured call, the node that it added. Null if it is not known.
CUgraphNode last_captured_node(CUstream stream);

}  // namespace cudaguard
