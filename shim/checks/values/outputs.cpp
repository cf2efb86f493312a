#include "checks/values/outputs.h"

namespace cudaguard {
namespace {

// A launch's line may have made its inputs too, but earlier launches have had those.
bool is_made_for_it(const ValueBuffer& buffer) {
  return buffer.is_new && buffer.is_first_use && buffer.format != FloatFormat::none;
}

}  // namespace

Outputs::Outputs(const Plan& plan, const KernelTraits& traits, uintptr_t first_operand)
    : traits_(traits), is_plain_(plan.kernel->is_plain) {
  for (const ValueBuffer& buffer : plan.buffers) {
    if (buffer.memory.holds(first_operand)) only_ = &buffer;
    has_result_ = has_result_ || is_made_for_it(buffer);
    most_bytes_ = std::max(most_bytes_, buffer.memory.size);
    if (!buffer.is_untouched) continue;
    has_fresh_tensor_ = has_fresh_tensor_ || buffer.memory.layout.type != 0;
    least_fresh_bytes_ = std::min(least_fresh_bytes_, buffer.memory.size);
  }
}

bool Outputs::may_include(const ValueBuffer& buffer) const {
  if (traits_.is_users || buffer.is_untouched) return true;
  if (only_ != nullptr) return buffer.memory.address == only_->memory.address;
  if (!buffer.is_new && are_all_new()) return false;
  if (!is_plain_) return true;
  if (traits_.reduces) return buffer.memory.size <= least_fresh_bytes_ || buffer.memory.size < most_bytes_;
  return is_made_for_it(buffer) || !has_result_;
}

}  // namespace cudaguard
