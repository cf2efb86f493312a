#include "checks/races/node_order.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace cudaguard {
namespace {

constexpr size_t kNodes = 200;

struct Node {
  std::vector<size_t> after;
  std::bitset<kNodes> ancestors;
  MemoryUse use;
};

std::vector<Node> random_graph(std::mt19937& random, size_t count, size_t reach, uint64_t bytes) {
  std::vector<Node> nodes(count);
  for (size_t place = 0; place < count; place++) {
    Node& node = nodes[place];
    for (size_t edges = place != 0 && reach != 0 ? 1 + random() % 4 : 0; edges > 0; edges--) {
      const size_t earlier = place - 1 - random() % std::min(place, reach);
      node.after.push_back(earlier);
      (node.ancestors |= nodes[earlier].ancestors).set(earlier);
    }
    const uint64_t begin = random() % bytes;
    node.use = {{begin, begin + 1 + random() % 8}, random() % 2 == 0 ? AccessKind::read : AccessKind::write};
  }
  return nodes;
}

bool race(const std::vector<Node>& nodes, size_t earlier, size_t later) {
  const MemoryUse& one = nodes[earlier].use;
  const MemoryUse& other = nodes[later].use;
  return !nodes[later].ancestors[earlier] && one.addresses.overlaps(other.addresses) &&
         (one.kind == AccessKind::write || other.kind == AccessKind::write);
}

std::optional<size_t> first_that_races(const std::vector<Node>& nodes) {
  for (size_t later = 0; later < nodes.size(); later++) {
    for (size_t earlier = 0; earlier < later; earlier++) {
      if (race(nodes, earlier, later)) return later;
    }
  }
  return std::nullopt;
}

// Fails the test for any race that is not one.
std::optional<size_t> first_reported(const std::vector<Node>& nodes) {
  NodeOrder order;
  std::optional<size_t> first;
  for (size_t place = 0; place < nodes.size(); place++) {
    const auto found =
        order.add(nodes[place].after, {.kind = StreamWork::Kind::copy, .site = place}, {&nodes[place].use, 1});
    if (!found) continue;
    EXPECT_TRUE(race(nodes, found->earlier.work.site, place));
    first = first.value_or(place);
  }
  return first;
}

TEST(NodeOrder, RandomGraphsAgreeWithABruteForceOracle) {
  int racy = 0;
  for (unsigned seed = 0; seed < 400; seed++) {
    std::mt19937 random(seed);
    const std::vector<Node> nodes = random_graph(random, 40, 1 + seed % 8, 400);
    ASSERT_EQ(first_reported(nodes), first_that_races(nodes)) << "seed " << seed;
    racy += first_that_races(nodes) ? 1 : 0;
  }
  EXPECT_GT(racy, 100);
  EXPECT_LT(racy, 300);
}

TEST(NodeOrder, AGraphWithTooManyBranchesGetsOnlyTrueRaces) {
  std::mt19937 random(1);
  for (const size_t reach : {size_t{0}, kNodes}) EXPECT_TRUE(first_reported(random_graph(random, kNodes, reach, 2000)));
}

TEST(NodeOrder, ManyForksAndJoinsDoNotUseUpTheBranches) {
  NodeOrder order;
  order.add({}, {}, {});
  for (size_t join = 0; join < 10 * NodeOrder::kMostBranches; join += 3) {
    const MemoryUse use{{join, join + 1}, AccessKind::write};
    ASSERT_FALSE(order.add({&join, 1}, {}, {&use, 1}));
    ASSERT_TRUE(order.add({&join, 1}, {}, {&use, 1})) << join;
    order.add(std::array{join + 1, join + 2}, {}, {});
  }
}

}  // namespace
}  // namespace cudaguard
