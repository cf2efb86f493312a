// What a kernel's name and signature, or the product that launches it, say of its buffers.
#pragma once

#include "evidence/allocation.h"
#include "evidence/code.h"
#include "kernels/values.h"
#include "libraries/calls/operands.h"

namespace cudaguard {

struct ValueType {
  FloatFormat format = FloatFormat::none;
  uint8_t integer_bytes = 0;    // only of those that are wide enough to show the pattern of fresh memory
  bool may_have_parts = false;  // a struct, or bytes that a kernel may divide among several types

  bool operator==(const ValueType&) const = default;
};

struct KernelTraits {
  bool is_known = false;
  bool is_users = false;
  std::vector<ValueType> parameters{};
  FloatFormat of_all = FloatFormat::none;
  bool takes_tensor_info = false;
  bool reduces = false;                  // PyTorch's sums and their kin, whose results have no known type
  std::optional<size_t> output_place{};  // among its arguments' bytes, if it is known to have only one
};

const KernelTraits& traits_of(const Kernel& kernel);

ValueType type_of(const flight::TensorLayout& layout);

struct TypedPart {
  FloatFormat format = FloatFormat::none;
  uint64_t bytes = 0;  // from the start of the memory
};

// That of an input which fills the memory, or of a result which starts it. The rest of an arena may hold anything.
TypedPart part_among(std::span<const ProductOperand> operands, const Allocation& memory);

// Of what a parameter points to.
ValueType declared_type(const Kernel& kernel, const KernelTraits& traits, size_t parameter);

}  // namespace cudaguard
