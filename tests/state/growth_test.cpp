// Why a pool ran out, from made-up histories of tensors.
#include "diagnose/growth.h"

#include <gmock/gmock.h>

#include "rules/argument_types.h"
#include "rules/out_of_memory.h"
#include "rules/wording.h"
#include "stack/depot.h"
#include "state/autograd.h"
#include "state/tensors.h"
#include "support/text.h"

namespace cudaguard {
namespace {

using testing::HasSubstr;

constexpr uint64_t kMiB = 1 << 20;
constexpr flight::TensorLayout kHalves{{96, 1000}, 16, 2, 1, 0};

class History : public testing::Test {
 protected:
  void TearDown() override { forget_tensors_in(kBase, next_); }

  // A line of a library's model, under a line of the user's. Each test has stacks of its own.
  static const Stack* line(int in_model, int of_user = 13, OuterFrames outer = OuterFrames::own) {
    PythonStack python{
        {{"/env/site-packages/transformers/model.py", "forward", in_model}, {"/work/eval.py", "main", of_user}}};
    python.outer = outer;
    const uint64_t test = std::hash<std::string>()(testing::UnitTest::GetInstance()->current_test_info()->name());
    return intern({test + uint64_t{100} * in_model + of_user, 0, {}, &python});
  }

  uintptr_t make(const Stack* stack, uint64_t bytes, bool has_node = false) {
    if (has_node) record_node(1, next_, stack);
    Allocation tensor{.address = std::exchange(next_, next_ + bytes),
                      .size = bytes,
                      .kind = MemoryKind::tensor,
                      .allocated_at = stack};
    record_tensor(tensor);
    return tensor.address;
  }

  static Finding report_for(uint64_t request, const Stack* asker = nullptr) {
    const auto is_own = [](const Allocation& tensor) { return tensor.address >= kBase; };
    Shortage shortage{.request = request,
                      .free = 0,
                      .total = 1 << 30,
                      .growth = find_growth(is_own),
                      .growing_tensor = find_growing_tensor(asker, request)};
    for_each_live_tensor(
        [&](const Allocation& tensor) { shortage.holdings.tensor_bytes += is_own(tensor) ? tensor.size : 0; });
    return out_of_memory(shortage);
  }

 private:
  static constexpr uintptr_t kBase = uintptr_t{1} << 55;
  uintptr_t next_ = kBase;
};

TEST_F(History, ShowsGraphsThatAreKeptStepAfterStep) {
  for (int step = 0; step < 10; step++) {
    make(line(1), kMiB, true);
    for (int layer = 0; layer < 4; layer++) make(line(2), 2 * kMiB, true);
  }
  const Finding finding = report_for(kMiB);
  EXPECT_THAT(finding.headline, testing::AllOf(HasSubstr("autograd keeps"),
                                               HasSubstr("eval.py:13 holds grows by 9 MiB in each step, 10 so far")));
  EXPECT_THAT(finding.helps.at(0), HasSubstr("no_grad"));
}

TEST_F(History, DoesNotTakeTheLayersOfOnePassForSteps) {
  make(line(1), kMiB, true);
  for (int layer = 0; layer < 20; layer++) {
    for (const int part : {2, 3}) make(line(part), 2 * kMiB, true);
  }
  EXPECT_THAT(report_for(kMiB).headline, HasSubstr("one forward pass through /work/eval.py:13 keeps 80 MiB"));
}

TEST_F(History, ShowsAListThatGrows) {
  for (int step = 0; step < 10; step++) {
    record_tensor_free(make(line(1), kMiB), nullptr);
    make(line(2, 14), 3 * kMiB);
  }
  EXPECT_THAT(report_for(kMiB).headline, HasSubstr("eval.py:14 allocates keeps growing, by 3 MiB in each step"));
}

TEST_F(History, ShowsAListThatGrowsBesideAWorkspaceFromItsLine) {
  make(line(1), kMiB);
  for (int step = 0; step < 10; step++) make(line(1), 4 * kMiB);
  EXPECT_THAT(report_for(kMiB).headline, HasSubstr("eval.py:13 allocates keeps growing"));
}

TEST_F(History, ShowsGradientsGrowOnlyFromOnePassToTheNext) {
  const Stack* backward = line(2, 13, OuterFrames::of_forward_pass);
  for (int pass = 0; pass < 2; pass++) {
    make(line(1), kMiB);
    for (int layer = 0; layer < 6; layer++) make(backward, 4 * kMiB);
    EXPECT_EQ(contains(report_for(kMiB).headline, "keeps growing"), pass == 1);
  }
}

TEST(Shortage, PointsToACheckpointThatStaysOnTheGpu) {
  const auto helps_for = [](const char* file) {
    const PythonStack python{{{file, "load", 1}}};
    Shortage shortage{.request = kMiB, .free = 0, .total = 1 << 30};
    shortage.held = {nullptr, 900 * kMiB, 10};
    shortage.holdings.sites.push_back({{intern({std::hash<std::string>()(file), 0, {}, &python}), 400 * kMiB, 4}});
    return join(out_of_memory(shortage).helps, " ");
  };
  EXPECT_THAT(helps_for("/env/torch/serialization.py"), HasSubstr("map_location"));
  EXPECT_THAT(helps_for("/work/model.py"), testing::Not(HasSubstr("map_location")));
}

TEST_F(History, ShowsOneTensorThatGrows) {
  uintptr_t earlier = 0;
  for (uint64_t step = 1; step <= 10; step++)
    record_tensor_free(std::exchange(earlier, make(line(1), step * kMiB)), nullptr);
  EXPECT_THAT(report_for(11 * kMiB, line(1)).headline, HasSubstr("grows by 1 MiB in each step, and is now 11 MiB"));
}

TEST_F(History, ShowsNoGrowthInAModelThatIsLoaded) {
  for (uint64_t layer = 0; layer < 30; layer++) make(line(1), (1 + layer % 3) * kMiB);
  EXPECT_THAT(report_for(kMiB, line(1)).headline, testing::StartsWith("out of GPU memory: the call asked for"));
}

TEST_F(History, KeepsEachNodesForwardLineUntilAnotherTakesItsPlace) {
  record_node(1, 5, line(1));
  record_node(2, 5, line(2));
  EXPECT_EQ(stack_of_node(1, 5), line(1));
  EXPECT_EQ(stack_of_node(2, 5), line(2));
  record_node(1, 5 + (1 << 17), line(3));
  EXPECT_EQ(stack_of_node(1, 5), nullptr);
}

TEST(Shortage, AdvisesExpandableSegmentsOnlyWhereTheyWouldBeEnough) {
  Shortage shortage{.free = 0,
                    .total = 1000 * kMiB,
                    .held = {nullptr, 1000 * kMiB, 9},
                    .pools = {{"PyTorch", 1000 * kMiB}},
                    .requesting_pool = "PyTorch"};
  shortage.holdings = {{}, 600 * kMiB, 5, 400 * kMiB, 400 * kMiB, PinnedSegment{}};
  shortage.request = 300 * kMiB;
  EXPECT_THAT(out_of_memory(shortage).helps, testing::Contains(HasSubstr("expandable_segments")));
  shortage.request = 500 * kMiB;
  EXPECT_THAT(out_of_memory(shortage).helps, testing::Each(testing::Not(HasSubstr("expandable_segments"))));
}

TEST(Tensor, IsShownWithItsTypeShapeAndIndex) {
  const Allocation tensor{.address = 4096, .size = 192000, .kind = MemoryKind::tensor, .layout = kHalves};
  EXPECT_THAT(
      position_text(4096 + 2 * 3017, tensor),
      testing::AllOf(HasSubstr("a bfloat16[96, 1000] tensor of 192000 bytes"), testing::EndsWith("at [3, 17]")));
}

TEST(Tensor, HasTheWrongTypeOnlyIfNoParameterFitsIt) {
  const Allocation tensor{.kind = MemoryKind::tensor, .layout = kHalves};
  const std::vector<Parameter> parameters{{0, 8}, {8, 8}};
  EXPECT_EQ(wider_pointer_for(tensor, {"_Z5scalePKfPl", parameters}), "float*");
  for (const char* fitting : {"_Z5scalePfP6__half", "_Z5scalePfPv", "_Z5scaleP6float4Pl", "_Z5scalePiPl"})
    EXPECT_EQ(wider_pointer_for(tensor, {fitting, parameters}), "") << fitting;
}

}  // namespace
}  // namespace cudaguard
