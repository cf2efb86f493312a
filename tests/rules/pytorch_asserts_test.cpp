#include "frameworks/pytorch_asserts.h"

#include <gmock/gmock.h>

namespace cudaguard {
namespace {

using testing::HasSubstr;

// The conditions are those in the kernels of PyTorch 2.11.
TEST(PyTorchAsserts, EachOfAKernelsAssertsGetsItsOwnAdvice) {
  const auto advice = [](const char* kernel, const char* condition) {
    return std::string(assert_advice(kernel, condition));
  };
  EXPECT_THAT(advice("binary_cross_entropy_out_cuda", "target_val >= zero && target_val <= one"),
              HasSubstr("a target"));
  EXPECT_THAT(advice("binary_cross_entropy_out_cuda", "input_val >= zero && input_val <= one"),
              HasSubstr("BCEWithLogits"));
  EXPECT_THAT(advice("index_elementwise_kernel", "-sizes[i] <= index && index < sizes[i]"),
              HasSubstr("tensor[indices]"));
  EXPECT_THAT(advice("index_elementwise_kernel", "idx < self_dim_size && \"index_copy_(): index"),
              HasSubstr("index_copy"));
  EXPECT_THAT(advice("index_elementwise_kernel", "idx >= -self_dim_size && idx < self_dim_size"),
              HasSubstr("index_fill"));
  EXPECT_THAT(advice("indexFuncSmallIndex", "dstIndex < dstAddDimSize"), HasSubstr("index_add"));
  EXPECT_THAT(advice("EmbeddingBag_updateOutputKernel_max", "end >= begin"), HasSubstr("offsets"));
  EXPECT_THAT(advice("MultiMarginLoss_forward_kernel", "target_k >= 0"), testing::Not(HasSubstr("ignore_index")));
  EXPECT_THAT(advice("_assert_async_cuda_kernel", "probability tensor contains either"), HasSubstr("logits"));
}

TEST(PyTorchAsserts, AnAssertThatIsNotKnownGetsNone) {
  EXPECT_EQ(assert_advice("binary_cross_entropy_out_cuda", ""), "");
  EXPECT_EQ(assert_advice("_assert_async_cuda_kernel", "the user's own message"), "");
}

}  // namespace
}  // namespace cudaguard
