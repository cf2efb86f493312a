#include "checks/values/outputs.h"

#include <gtest/gtest.h>

#include "frameworks/table.h"

namespace cudaguard {
namespace {

enum class Age { fresh, made_for_it, made_by_its_line, old };

ValueBuffer aged(Age age, uint64_t bytes = 64, bool is_typed = true) {
  ValueBuffer buffer{{0, bytes, MemoryKind::tensor}, is_typed ? FloatFormat::float32 : FloatFormat::none};
  buffer.memory.layout.type = is_typed ? 1 : 0;
  buffer.is_new = age != Age::old;
  buffer.is_untouched = age == Age::fresh;
  buffer.is_first_use = age <= Age::made_for_it;
  return buffer;
}

// A `w` for each buffer that it may write. The last is the first operand, for a kernel that has one.
std::string writes_of(const char* symbol, std::vector<ValueBuffer> buffers) {
  const Kernel kernel = [&] {
    Kernel made{symbol, {{0, 4}, {4, 1}, {8, 24}}};
    made.is_plain = is_plain_kernel(symbol);
    return made;
  }();
  for (uintptr_t address = 0; ValueBuffer & buffer : buffers) buffer.memory.address = address += 1 << 20;
  const Plan plan{Plan::Kind::launch, &kernel, nullptr, nullptr, buffers};
  const KernelTraits& traits = traits_of(kernel);
  const uintptr_t first_operand = traits.output_place == 8 ? buffers.back().memory.address : 0;
  std::string letters;
  for (const ValueBuffer& buffer : buffers)
    letters += Outputs(plan, traits, first_operand).may_include(buffer) ? 'w' : '-';
  return letters;
}

TEST(Outputs, OfAUsersKernelMayBeAnyOfItsBuffers) {
  EXPECT_EQ(writes_of("_Z5scalePfS_", {aged(Age::fresh), aged(Age::old)}), "ww");
}

TEST(Outputs, OfAnElementwiseKernelAreItsFirstOperand) {
  EXPECT_EQ(writes_of("_ZN2at6native29vectorized_elementwise_kernelILi4EEEv", {aged(Age::old), aged(Age::old)}), "-w");
  EXPECT_EQ(writes_of("_ZN2at6native45unrolled_elementwise_kernel_for_multi_outputsILi2EEEv",
                      {aged(Age::old), aged(Age::old)}),
            "ww");
}

TEST(Outputs, OfAPlainKernelAreThoseMadeForIt) {
  constexpr const char* kProduct = "nvjet_sm90_tst_192x192";
  EXPECT_EQ(writes_of(kProduct, {aged(Age::made_for_it), aged(Age::made_by_its_line), aged(Age::old)}), "w--");
  EXPECT_EQ(writes_of(kProduct, {aged(Age::fresh, 64, false), aged(Age::made_by_its_line), aged(Age::old)}), "www");
  EXPECT_EQ(writes_of("_ZN2at6native19indexFuncLargeIndexIfEEv",
                      {aged(Age::fresh), aged(Age::made_by_its_line), aged(Age::old)}),
            "ww-");
}

TEST(Outputs, OfAReductionAreNotItsLargestBuffer) {
  constexpr const char* kSum = "_ZN2at6native13reduce_kernelILi512EEEv";
  EXPECT_EQ(writes_of(kSum, {aged(Age::fresh, 4, false), aged(Age::old, 64), aged(Age::old, 4096)}), "ww-");
  EXPECT_EQ(writes_of(kSum, {aged(Age::old, 64), aged(Age::old, 4096)}), "ww");
}

}  // namespace
}  // namespace cudaguard
