// What two launches must share, beside their kernel and their inputs, to count as repeats of each other.
#pragma once

#include "calls/events.h"
#include "checks/values/kernel_traits.h"

namespace cudaguard {

// A hash of its shape, and of its arguments but for their addresses.
uint64_t numbers_of(const Launch& launch, const KernelTraits& traits);

// Whether that byte of the arguments is among a TensorInfo's sizes and strides, where an address is only left over.
bool is_in_tensor_info(const Kernel& kernel, size_t place);

}  // namespace cudaguard
