#include "stack/names.h"

#include <gmock/gmock.h>

#include "report/stack_text.h"
#include "stack/origin.h"

namespace cudaguard {
namespace {

using testing::ElementsAre;

TEST(Names, ATemplateLosesItsReturnTypeAndKeepsItsParameterTypes) {
  const Signature signature = parse_symbol("_ZN5caffe11ReLUForwardIfEEviPKT_PS1_S1_");
  EXPECT_EQ(signature.name, "caffe::ReLUForward<float>");
  EXPECT_THAT(signature.parameter_types, ElementsAre("int", "float const*", "float*", "float"));
}

TEST(Names, NestedCommasAndBracketsDoNotSplitParameters) {
  EXPECT_THAT(parse_symbol("_Z1kSt4pairIifEPFviiE").parameter_types,
              ElementsAre("std::pair<int, float>", "void (*)(int, int)"));
}

TEST(Names, OperatorsLambdasAndCNamesSurvive) {
  EXPECT_EQ(short_name("_ZZ4mainENKUlvE_clEv"), "main::{lambda()#1}::operator()");
  EXPECT_EQ(short_name("_ZN1AlsEi"), "A::operator<<");
  EXPECT_EQ(short_name("_ZN12_GLOBAL__N_14fillEPf"), "fill");
  EXPECT_EQ(short_name("i"), "i");
  EXPECT_EQ(short_name("_Znot a symbol"), "_Znot a symbol");
}

TEST(Names, ASymbolTooLongToDemangleKeepsItsTemplatesName) {
  const std::string arguments = "I" + std::string(3000, 'i') + "E";
  EXPECT_EQ(short_name("_ZN7cutlass13device_kernel" + arguments + "Evv"), "cutlass::device_kernel<...>");
  EXPECT_EQ(short_name("_Z4gemm" + arguments + "vv"), "gemm<...>");
  EXPECT_THAT(short_name("_Z9999gemm" + arguments), testing::StartsWith("_Z9999gemm"));
}

TEST(Folding, DropsCudasFramesButNotTheUsersOwnCudaNames) {
  const CallPath path = split_at_cuda({{"libcudart_static_5887", "", 0, "/app"},
                                       {"cudaMalloc", "", 0, "/app"},
                                       {"_Z14cudaSafeMallocm", "", 0, "/app"},
                                       {"main", "app.cu", 3, "/app"},
                                       {"__libc_start_main", "", 0, "/lib/libc.so.6"}});
  EXPECT_EQ(path.api, "cudaMalloc");
  ASSERT_EQ(path.frames.size(), 2);
  EXPECT_EQ(path.frames[0].symbol, "_Z14cudaSafeMallocm");
}

TEST(Folding, AFrameworksRunBecomesOneLineThatNamesTheOperation) {
  const auto lines = stack_lines({{"dispatch", "", 0, "/v/site-packages/torch/lib/libtorch_cuda.so"},
                                  {"embedding", "/v/site-packages/torch/nn/functional.py", 9},
                                  {"_call_impl", "/v/site-packages/torch/nn/modules/module.py", 5},
                                  {"forward", "/src/model.py", 12},
                                  {"_run_code", "<frozen runpy>", 88}},
                                 16);
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[0].text, "... 3 frames in torch, through embedding  torch/nn/functional.py:9");
  EXPECT_EQ(lines[1].text, "#0 forward  /src/model.py:12");
  EXPECT_TRUE(lines[1].is_users);
}

}  // namespace
}  // namespace cudaguard
