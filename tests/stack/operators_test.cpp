#include "stack/operators.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "frameworks/inductor.h"
#include "stack/folding.h"
#include "stack/names.h"

namespace cudaguard {
namespace {

Frame in_torch(const char* symbol) { return {symbol, "", 0, "/env/site-packages/torch/lib/libtorch_cpu.so", 1}; }

const Frame kUsersLine{"step", "/work/train.py", 7, "", 0};
const Frame kInnerOperator = in_torch("_ZN2at4_ops12index_select4callERKNS_6TensorElS4_");
const Frame kOuterOperator = in_torch("_ZN2at4_ops9embedding4callERKNS_6TensorES4_");

TEST(Operator, IsTheOutermostBelowTheUsersLine) {
  EXPECT_EQ(operation_in({kInnerOperator, kOuterOperator, kUsersLine, kInnerOperator}).value().words, "`embedding`");
  const Frame node = in_torch("_ZN5torch8autograd9generated16NllLossBackward05applyEv");
  EXPECT_EQ(operation_in({kInnerOperator, node, kUsersLine}).value().words,
            "the backward of `nll_loss` (NllLossBackward0)");
  const Frame pooling = in_torch("_ZN5torch8autograd9generated18AvgPool2DBackward05applyEv");
  EXPECT_EQ(operation_in({pooling, kUsersLine}).value().words, "the backward of `avg_pool2d` (AvgPool2DBackward0)");
}

TEST(Operator, IsNoneForAKernelThatAnExtensionLaunches) {
  EXPECT_FALSE(operation_in({{"_Z6launchv", "", 0, "/work/myop.so", 1}, kOuterOperator, kUsersLine}));
}

TEST(Operator, HasNoOverloadInItsName) {
  for (const auto& [overload, name] : {std::pair{"add__Tensor", "add_"},
                                       {"sum_dim_IntList", "sum"},
                                       {"to_dtype_layout", "to"},
                                       {"exp_", "exp_"},
                                       {"_softmax", "_softmax"},
                                       {"layer_norm", "layer_norm"}})
    EXPECT_EQ(without_overload(overload), name);
}

TEST(Names, LoseTheirAbiTags) { EXPECT_EQ(parse_symbol("_Z4nameB5cxx11v").name, "name"); }

// Two tables are looked up in one kernel, which a later line runs again.
class CompiledCode : public testing::Test {
 protected:
  void SetUp() override {
    write(wrapper, R"(# AOT ID: ['0_inference']
# Topologically Sorted Source Nodes: [a, b], Original ATen: [aten.embedding, aten.add]
#   %embedding : Tensor = call_function[target=torch.ops.aten.embedding.default](args = (%arg0_1, %arg1_1))
#   %embedding_1 : Tensor = call_function[target=torch.ops.aten.embedding.default](args = (%arg2_1, %arg1_1))
#   %add : Tensor = call_function[target=torch.ops.aten.add.Tensor](args = (%embedding, %embedding_1))
triton_poi_fused_0 = async_compile.triton('triton_poi_fused_0', '')
        # Topologically Sorted Source Nodes: [a, b], Original ATen: [aten.embedding, aten.add]
        stream0 = get_raw_stream(0)
        triton_poi_fused_0.run(arg1_1, arg0_1, arg2_1, buf0, stream=stream0)
        # Topologically Sorted Source Nodes: [c, d], Original ATen: [aten.embedding, aten.add]
        triton_poi_fused_0.run(arg1_1, arg3_1, arg4_1, buf1, stream=stream0)
        partition(args)
)");
    write(kernel, R"(
def triton_poi_fused_0(in_ptr0, in_ptr1, in_ptr2, out_ptr0):
    tl.device_assert(tmp1 < 9, "index out of bounds: 0 <= tmp1 < 9")
    tmp2 = tl.load(in_ptr1 + (4*tmp1), None)
    tl.device_assert(tmp12 < 9, "index out of bounds: 0 <= tmp12 < 9")
    tmp3 = tl.load(in_ptr1 + (tmp1), None)
    tmp4 = tl.load(in_ptr2 + (4*tmp12), None)
)");
    write(folder / "fxgraph/aa/faa/entry", "\x80\x04" + wrapper.stem().string() + R"(
        # File: /work/my model.py:10 in forward, code: a = first(ids)
        embedding: "f32[2, 4]" = torch.ops.aten.embedding.default(arg0_1, arg1_1);  arg0_1 = None
        # File: /work/my model.py:11 in forward, code: b = a + second(ids)
        embedding_1: "f32[2, 4]" = torch.ops.aten.embedding.default(arg2_1, arg1_1)
        add: "f32[2, 4]" = torch.ops.aten.add.Tensor(embedding, embedding_1)
        # File: /work/my model.py:20 in other, code: c = third(ids) + fourth(ids)
        embedding_2: "f32[2, 4]" = torch.ops.aten.embedding.default(arg3_1, arg1_1)
        embedding_3: "f32[2, 4]" = torch.ops.aten.embedding.default(arg4_1, arg1_1)
        add_1: "f32[2, 4]" = torch.ops.aten.add.Tensor(embedding_2, embedding_3)
)");
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  static void write(const std::filesystem::path& file, const std::string& contents) {
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << contents;
  }

  [[nodiscard]] std::vector<int> lines_of_assert(int call_line, int assert_line) const {
    std::vector<int> lines;
    for (const CompiledNode& node :
         nodes_behind_assert(compiled_call_at(wrapper, call_line).value(), kernel, assert_line))
      lines.push_back(node.line);
    return lines;
  }

  std::filesystem::path folder =
      std::filesystem::temp_directory_path() /
      ("cudaguard-" + std::to_string(getpid()) + testing::UnitTest::GetInstance()->current_test_info()->name());
  std::filesystem::path wrapper = folder / "ww" / ("c" + std::string(51, 'w') + ".py");
  std::filesystem::path kernel = folder / "kk" / ("c" + std::string(51, 'k') + ".py");
};

TEST_F(CompiledCode, LeadsFromAnAssertToTheOneLine) {
  EXPECT_EQ(kernel_in_file(kernel), "triton_poi_fused_0");
  EXPECT_THAT(lines_of_assert(9, 3), testing::ElementsAre(10));
  EXPECT_THAT(lines_of_assert(9, 5), testing::ElementsAre(11));
  EXPECT_THAT(lines_of_assert(11, 5), testing::ElementsAre(20));
}

TEST_F(CompiledCode, NamesAllItsOperatorsAndLinesAndIsNeverTheSite) {
  const std::vector<Frame> frames{{"launcher", "<string>", 5, "", 0}, {"call", wrapper, 9, "", 0}, kUsersLine};
  const Operation operation = operation_in(frames).value();
  EXPECT_EQ(operation.words, "the compiled `embedding`, `add`");
  ASSERT_EQ(operation.lines.size(), 2);
  EXPECT_EQ(operation.lines[0].file, "/work/my model.py");
  EXPECT_EQ(users_frame(frames), &frames.back());
  EXPECT_FALSE(compiled_call_at(wrapper, 12));
}

TEST_F(CompiledCode, HasNoLinesWithoutTheCache) {
  std::filesystem::remove_all(folder / "fxgraph");
  EXPECT_THAT(operation_in({{"call", wrapper, 9, "", 0}}).value().lines, testing::IsEmpty());
}

}  // namespace
}  // namespace cudaguard
