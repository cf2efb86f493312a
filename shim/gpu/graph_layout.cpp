#include "gpu/graph_layout.h"

#include <set>
#include <unordered_map>

#include "gpu/driver.h"

namespace cudaguard {
namespace {

struct Unsorted {
  CUgraphNodeType type{};
  size_t unmet = 0;
  std::vector<size_t> followers;
  std::vector<size_t> after;
};

std::optional<std::vector<CUgraphNode>> dependencies_of(CUgraphNode node) {
  return nodes_from([&](CUgraphNode* into, size_t* count) {
    std::vector<CUgraphEdgeData> kinds(*count);
    return driver().node_edges(node, into, into != nullptr ? kinds.data() : nullptr, count);
  });
}

}  // namespace

std::optional<std::vector<CUgraphNode>> nodes_of(CUgraph graph) {
  return nodes_from([&](CUgraphNode* into, size_t* count) { return driver().graph_nodes(graph, into, count); });
}

std::optional<std::vector<GraphNode>> layout_of(CUgraph graph) {
  const auto handles = nodes_of(graph);
  if (!handles) return std::nullopt;
  std::unordered_map<CUgraphNode, size_t> places;
  for (CUgraphNode handle : *handles) places.emplace(handle, places.size());

  std::vector<Unsorted> nodes(handles->size());
  std::set<size_t> ready;
  for (size_t place = 0; place < nodes.size(); place++) {
    const auto dependencies = dependencies_of((*handles)[place]);
    if (!dependencies || !driver().node_type((*handles)[place], &nodes[place].type)) return std::nullopt;
    for (CUgraphNode earlier : *dependencies) nodes[places.at(earlier)].followers.push_back(place);
    nodes[place].unmet = dependencies->size();
    if (dependencies->empty()) ready.insert(place);
  }

  std::vector<GraphNode> layout;
  while (!ready.empty()) {
    const size_t place = ready.extract(ready.begin()).value();
    for (const size_t follower : nodes[place].followers) {
      nodes[follower].after.push_back(layout.size());
      if (--nodes[follower].unmet == 0) ready.insert(follower);
    }
    layout.push_back({(*handles)[place], nodes[place].type, std::move(nodes[place].after)});
  }
  return layout;
}

CUgraphNode last_captured_node(CUstream stream) {
  CUstreamCaptureStatus status{};
  const CUgraphNode* nodes = nullptr;
  const CUgraphEdgeData* kinds = nullptr;
  size_t count = 0;
  return driver().capture_ends(stream, &status, nullptr, nullptr, &nodes, &kinds, &count) && count == 1 ? nodes[0]
                                                                                                        : nullptr;
}

}  // namespace cudaguard
