// Which of a launch's buffers it may write. Scanning the others again would only cost time.
#pragma once

#include "checks/values/evidence.h"
#include "checks/values/kernel_traits.h"

namespace cudaguard {

class Outputs {
 public:
  // `first_operand` is the word at the traits' `output_place`, if they have one.
  Outputs(const Plan& plan, const KernelTraits& traits, uintptr_t first_operand);

  [[nodiscard]] bool may_include(const ValueBuffer& buffer) const;
  // An operator that has just made a tensor writes to no older one.
  [[nodiscard]] bool are_all_new() const { return !traits_.is_users && has_fresh_tensor_; }

 private:
  const KernelTraits& traits_;
  bool is_plain_;
  const ValueBuffer* only_ = nullptr;
  bool has_fresh_tensor_ = false;
  bool has_result_ = false;
  uint64_t least_fresh_bytes_ = UINT64_MAX;
  uint64_t most_bytes_ = 0;
};

}  // namespace cudaguard
