#include "checks/values/outputs.h"

namespace cudaguard {

bool has_fresh_output(const Plan& plan) {
  return std::ranges::any_of(plan.buffers,
                             [](const ValueBuffer& each) { return each.is_untouched && each.memory.layout.type != 0; });
}

bool may_write(const Plan& plan, const KernelTraits& traits, uintptr_t first_operand, const ValueBuffer& buffer) {
  const auto any = [&](const auto& test) { return std::ranges::any_of(plan.buffers, test); };
  if (traits.is_users || buffer.is_untouched) return true;
  if (any([&](const ValueBuffer& each) { return each.memory.holds(first_operand); }))
    return buffer.memory.holds(first_operand);
  // An operator that has just made a tensor writes to no older one.
  if (!buffer.is_new && has_fresh_output(plan)) return false;
  if (!plan.kernel->is_plain) return true;
  if (traits.reduces) {
    return !any([&](const ValueBuffer& each) { return each.is_untouched && each.memory.size < buffer.memory.size; }) ||
           any([&](const ValueBuffer& each) { return each.memory.size > buffer.memory.size; });
  }
  // Its line may have made its inputs too, but earlier launches have had those.
  const auto is_result = [](const ValueBuffer& each) {
    return each.is_new && each.is_first_use && each.format != FloatFormat::none;
  };
  return is_result(buffer) || !any(is_result);
}

}  // namespace cudaguard
