// Which of a launch's buffers it may write. Scanning the others again would only cost time.
#pragma once

#include "checks/values/evidence.h"
#include "checks/values/kernel_traits.h"

namespace cudaguard {

// Its operator has just made a tensor for it.
bool has_fresh_output(const Plan& plan);

// `first_operand` is the word at the traits' `output_place`, if they have one.
bool may_write(const Plan& plan, const KernelTraits& traits, uintptr_t first_operand, const ValueBuffer& buffer);

}  // namespace cudaguard
