#include <gtest/gtest.h>

#include <bitset>
#include <random>

#include "checks/races/use_history.h"

namespace cudaguard {
namespace {

using Role = HappensBefore::Role;

VectorClock random_clock(std::mt19937& random) {
  VectorClock clock;
  for (unsigned count = random() % 6; count > 0; count--) clock.include({random() % 8, 1 + random() % 9});
  return clock;
}

VectorClock joined(VectorClock one, const VectorClock& other) {
  one.join(other);
  return one;
}

TEST(VectorClock, JoinIsTheLeastUpperBound) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; round++) {
    const VectorClock a = random_clock(random), b = random_clock(random), c = random_clock(random);
    EXPECT_EQ(joined(a, b), joined(b, a));
    EXPECT_EQ(joined(a, a), a);
    EXPECT_EQ(joined(joined(a, b), c), joined(a, joined(b, c)));
    for (uint64_t stream = 0; stream < 8; stream++)
      EXPECT_EQ(joined(a, b).time_of(stream), std::max(a.time_of(stream), b.time_of(stream)));
  }
}

// Keeps every call as a node, with the set of all the nodes before it.
class Oracle {
 public:
  static constexpr size_t kSteps = 120;
  using Nodes = std::bitset<kSteps>;

  struct Node {
    size_t stream;
    Nodes up_to_here;
    std::optional<MemoryUse> use;
  };

  explicit Oracle(std::vector<Role> roles) : roles_(std::move(roles)) {}

  const Node& add(size_t stream, Nodes before = {}, std::optional<MemoryUse> use = {}) {
    before |= over_;
    for (const Node& node : nodes_) {
      const auto [low, high] = std::minmax(roles_[node.stream], roles_[stream]);
      if (node.stream == stream || (low == Role::legacy && high == Role::blocking)) before |= node.up_to_here;
    }
    return nodes_.emplace_back(Node{stream, before.set(nodes_.size()), std::move(use)});
  }

  void wait_on_host(const Nodes& nodes) { over_ |= nodes; }
  void wait_for_all() {
    for (const Node& node : nodes_) over_ |= node.up_to_here;
  }

  // The last one that the latest node races with.
  [[nodiscard]] std::optional<uint64_t> rival() const {
    const Node& latest = nodes_.back();
    for (size_t index = nodes_.size(); index-- > 0;) {
      const auto& use = nodes_[index].use;
      if (!use || latest.up_to_here[index] || !use->addresses.overlaps(latest.use->addresses)) continue;
      if (use->kind == AccessKind::write || latest.use->kind == AccessKind::write) return index;
    }
    return std::nullopt;
  }

 private:
  std::vector<Role> roles_;
  std::vector<Node> nodes_;
  Nodes over_;
};

TEST(HappensBefore, RandomProgramsAgreeWithABruteForceOracle) {
  int races = 0;
  int ordered = 0;
  for (unsigned seed = 0; seed < 300; seed++) {
    std::mt19937 random(seed);
    const std::vector roles{Role::legacy, Role::blocking, Role::blocking, Role::non_blocking, Role::non_blocking};
    Oracle oracle(roles);
    HappensBefore order;
    UseHistory history;
    std::vector<uint64_t> streams;
    for (const Role role : roles) streams.push_back(order.add_stream(nullptr, role));
    std::array<std::pair<VectorClock, Oracle::Nodes>, 3> events;
    uint64_t nodes = 0;
    while (nodes < Oracle::kSteps) {
      const size_t stream = random() % streams.size();
      auto& [clock, behind] = events.at(random() % events.size());
      const unsigned choice = random() % 40;
      if (choice < 18) {
        const uint64_t begin = random() % 60;
        const MemoryUse use{{begin, begin + 1 + random() % 8},
                            random() % 2 == 0 ? AccessKind::read : AccessKind::write};
        oracle.add(stream, {}, use);
        const auto race =
            history
                .add(order, order.enqueue(streams[stream]), {.kind = StreamWork::Kind::copy, .site = nodes}, {&use, 1})
                .race;
        ASSERT_EQ(race ? std::optional(race->earlier.work.site) : std::nullopt, oracle.rival()) << "seed " << seed;
        (race ? races : ordered)++;
      } else if (choice < 27) {
        clock = order.record(streams[stream]);
        behind = oracle.add(stream).up_to_here;
      } else if (choice < 36) {
        order.wait(streams[stream], clock);
        oracle.add(stream, behind);
      } else if (choice < 37) {
        order.settle_stream(streams[stream]);
        oracle.wait_on_host(oracle.add(stream).up_to_here);
      } else if (choice < 39) {
        order.settle(clock);
        oracle.wait_on_host(behind);
        continue;
      } else {
        order.settle_context(nullptr);
        oracle.wait_for_all();
        continue;
      }
      nodes++;
    }
  }
  EXPECT_GT(races, 1000);
  EXPECT_GT(ordered, 1000);
}

TEST(HappensBefore, StaysSmallOverManyShortLivedStreams) {
  HappensBefore order;
  UseHistory history;
  const uint64_t legacy = order.add_stream(nullptr, Role::legacy);
  const MemoryUse use{{0, 8}, AccessKind::write};
  for (int round = 0; round < 100'000; round++) {
    const uint64_t brief = order.add_stream(nullptr, Role::blocking);
    ASSERT_FALSE(history.add(order, order.enqueue(brief), {}, {&use, 1}).race);
    ASSERT_FALSE(history.add(order, order.enqueue(legacy), {}, {&use, 1}).race);
    order.forget_stream(brief);
  }
  EXPECT_LT(order.size(), 16U);
  EXPECT_LT(history.size(), UseHistory::kMostOfOneStream + 8);
}

UseHistory::Conflicts conflicts_of(const std::vector<MemoryUse>& first, const std::vector<MemoryUse>& second) {
  HappensBefore order;
  UseHistory history;
  history.add(order, order.enqueue(order.add_stream(nullptr, Role::non_blocking)), {.site = 1}, first);
  return history.add(order, order.enqueue(order.add_stream(nullptr, Role::non_blocking)), {.site = 2}, second);
}

TEST(UseHistory, AGuessedFootprintAsksForAMeasurementAndNoReport) {
  const auto conflicts = conflicts_of({{{0, 64}, AccessKind::write, Proof::none}}, {{{0, 64}, AccessKind::read}});
  EXPECT_FALSE(conflicts.race);
  EXPECT_EQ(conflicts.sites_to_measure, (std::vector<uint64_t>{1, 2}));
}

TEST(UseHistory, KernelsThatShareAnAtomicFlagMayOrderThemselves) {
  const MemoryUse produced{{0, 4096}, AccessKind::write};
  const MemoryUse consumed{{0, 4096}, AccessKind::read};
  const MemoryUse flag{{8192, 8196}, AccessKind::atomic};
  EXPECT_TRUE(conflicts_of({produced, flag}, {consumed}).race);
  EXPECT_FALSE(conflicts_of({produced, flag}, {consumed, flag}).race);
}

}  // namespace
}  // namespace cudaguard
