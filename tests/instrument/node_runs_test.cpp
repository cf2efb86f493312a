#include "instrument/node_runs.h"

#include <gtest/gtest.h>

#include <array>

namespace cudaguard {
namespace {

TouchedBuffer written(Sequence buffer, ByteRange part) {
  return {buffer, {{AccessKind::write, part, std::make_shared<const ByteRanges>(1, part)}}};
}

TEST(NodeRuns, ABufferOfItsOwnTellsANodeFromTheOthers) {
  const std::vector<LaunchRun> runs{{written(1, {0, 8}), written(2, {0, 4})},
                                    {written(1, {8, 16}), written(3, {0, 4})}};
  EXPECT_EQ(run_of_node(std::array<Sequence, 2>{1, 3}, runs), &runs.back());
  EXPECT_EQ(run_of_node(std::array<Sequence, 2>{2, 1}, runs), &runs.front());
  EXPECT_EQ(run_of_node(std::array<Sequence, 1>{1}, runs), nullptr);
}

TEST(NodeRuns, WithTheSameBuffersOnlyEqualRunsSayAnything) {
  const std::array<Sequence, 1> buffers{1};
  const std::vector<LaunchRun> equal{{written(1, {0, 8})}, {written(1, {0, 8})}};
  EXPECT_NE(run_of_node(buffers, equal), nullptr);
  const std::vector<LaunchRun> halves{{written(1, {0, 8})}, {written(1, {8, 16})}};
  EXPECT_EQ(run_of_node(buffers, halves), nullptr);
  const std::vector<LaunchRun> one_idle{{written(1, {0, 8})}, {}};
  EXPECT_EQ(run_of_node(buffers, one_idle), nullptr);
}

}  // namespace
}  // namespace cudaguard
