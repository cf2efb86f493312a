#include "checks/values/trail.h"

#include <gtest/gtest.h>

#include <deque>

#include "checks/values/rules.h"
#include "stack/depot.h"

namespace cudaguard {
namespace {

class ValueTrail : public testing::Test {
 protected:
  static ValueBuffer tensor(Sequence number, FloatFormat format = FloatFormat::float32, uint8_t rank = 4) {
    Allocation memory{number << 12, 64, MemoryKind::tensor};
    memory.allocated = number;
    memory.layout.type = format != FloatFormat::none ? 1 : 0;
    memory.layout.rank = rank;
    return {memory, format};
  }

  // Only what a launch makes is scanned, and `kinds` has what each of those that hold floats is found to have.
  void launch(const char* symbol, std::vector<ValueBuffer> made, const std::vector<ValueBuffer>& given,
              const std::vector<uint32_t>& kinds) {
    for (ValueBuffer& buffer : made) {
      buffer.is_new = true;
      buffer.is_scanned = buffer.format != FloatFormat::none;
    }
    made.insert(made.end(), given.begin(), given.end());
    std::vector<ScanResult> results;
    results.reserve(kinds.size());
    for (const uint32_t each : kinds) results.push_back({0, each, 0, {1, 1, ~uint64_t{0}, ~uint64_t{0}, 0}});
    follow({Plan::Kind::launch, &kernels_.emplace_back(symbol), stack_, nullptr, made}, results);
  }

  std::vector<Arrival> bring_home(const ValueBuffer& buffer) {
    return follow({Plan::Kind::to_host, nullptr, nullptr, nullptr, {buffer}, buffer.memory.size}, {});
  }

  const Stack* stack_ = nullptr;

 private:
  std::vector<Arrival> follow(const Plan& plan, const std::vector<ScanResult>& results) {
    std::vector<Arrival> arrivals;
    trail_.follow({std::make_shared<const Plan>(plan), nullptr, ++steps_}, results, arrivals);
    return arrivals;
  }

  std::deque<Kernel> kernels_;
  Trail trail_;
  uint64_t steps_ = 0;
};

TEST_F(ValueTrail, LeavesOutWhatAFailedComparisonComputesForItsMessage) {
  for (const char* file : {"/env/torch/testing/_comparison.py", "/work/comparison.py"}) {
    const PythonStack python{{{file, "compare", 1}}};
    stack_ = intern({std::hash<std::string>()(file), 0, {}, &python});
    const ValueBuffer ratios = tensor(number_of(stack_) + 1);
    launch("divide", {ratios}, {}, {kHasInfinity});
    EXPECT_EQ(bring_home(ratios).size(), std::string_view(file).starts_with("/work") ? 1 : 0);
  }
}

// A product in two launches: the first fills a workspace, and leaves the result as it was in the pool.
TEST_F(ValueTrail, OldNansInAResultDoNotStayInAWorkspace) {
  const ValueBuffer workspace = tensor(2, FloatFormat::none);
  for (const uint32_t kinds : {kHasNan, 0U}) launch("product", {tensor(1), workspace}, {}, {kinds});
  launch("product", {tensor(3)}, {workspace}, {kHasNan});
  EXPECT_EQ(bring_home(tensor(3)).at(0).origin->step.number, 3);
}

TEST_F(ValueTrail, AScanOfAnUnfinishedResultCountsOnlyOnceItsReaderHasANan) {
  ValueBuffer states = tensor(1);
  states.may_be_unfinished = true;
  launch("cell", {states}, {}, {kHasNan});
  EXPECT_TRUE(bring_home(tensor(1)).empty());
  launch("product", {tensor(2)}, {tensor(1)}, {kHasNan});
  EXPECT_EQ(bring_home(tensor(2)).at(0).origin->step.number, 1);
}

TEST_F(ValueTrail, AttentionsPaddingIsNotTheOriginOfANanInItsBackwardPass) {
  const ValueBuffer rows = tensor(2, FloatFormat::float32, 3);
  launch("fmha_cutlassF", {tensor(1), rows}, {}, {0, kHasInfinity});
  EXPECT_TRUE(bring_home(rows).empty());
  launch("fmha_cutlassB", {tensor(3)}, {tensor(1), rows}, {kHasNan});
  const auto origin = bring_home(tensor(3)).at(0).origin;
  EXPECT_EQ(origin->step.number, 3);
  EXPECT_EQ(origin->input, nullptr);
}

TEST_F(ValueTrail, AnInfinityInAttentionsResultCounts) {
  launch("fmha_cutlassF", {tensor(1)}, {}, {kHasInfinity});
  EXPECT_EQ(bring_home(tensor(1)).size(), 1);
}

TEST_F(ValueTrail, ANanThatIsFilledInIsAPlaceholderUnlessItsOperatorSaysOtherwise) {
  launch("FillFunctor", {tensor(1), tensor(2)}, {}, {kHasNan, kHasInfinity});
  EXPECT_FALSE(explain_arrival(bring_home(tensor(1)).at(0), {}));
  EXPECT_TRUE(bring_home(tensor(2)).empty());
}

}  // namespace
}  // namespace cudaguard
