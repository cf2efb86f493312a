#include "checks/values/kernel_traits.h"

#include <library_types.h>

#include "diagnose/kernel_sources.h"
#include "frameworks/element_types.h"
#include "frameworks/table.h"
#include "stack/names.h"
#include "state/modules.h"
#include "support/lifetime.h"
#include "support/text.h"

namespace cudaguard {
namespace {

ValueType type_named(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, ValueType>, 8> kNames{
      {{"float64|double", {FloatFormat::float64}},
       {"float32|float|float2|float4", {FloatFormat::float32}},
       {"float16|__half|__half2|c10::Half", {FloatFormat::float16}},
       {"bfloat16|__nv_bfloat16|c10::BFloat16", {FloatFormat::bfloat16}},
       {"float8_e5m2|__nv_fp8_e5m2", {FloatFormat::e5m2}},
       {"float8_e4m3fn|__nv_fp8_e4m3", {FloatFormat::e4m3}},
       {"int32|int|unsigned int", {FloatFormat::none, 4}},
       {"int64|long|unsigned long|long long|unsigned long long", {FloatFormat::none, 8}}}};
  for (const auto& [names, type] : kNames) {
    if (std::ranges::count(split(names, "|"), name) != 0) return type;
  }
  return {};
}

ValueType pointee_of(std::string_view type) {
  if (std::ranges::count(type, '*') != 1) return {};
  const std::string_view name = type.substr(0, std::min(type.find('*'), type.find(" const")));
  ValueType pointee = type_named(name);
  pointee.may_have_parts = pointee == ValueType{} && name != "void";
  return pointee;
}

FloatFormat format_of_library_type(int type) {
  switch (type) {
    case CUDA_R_64F: return FloatFormat::float64;
    case CUDA_R_32F: return FloatFormat::float32;
    case CUDA_R_16F: return FloatFormat::float16;
    case CUDA_R_16BF: return FloatFormat::bfloat16;
    case CUDA_R_8F_E5M2: return FloatFormat::e5m2;
    case CUDA_R_8F_E4M3: return FloatFormat::e4m3;
    default: return FloatFormat::none;
  }
}

// CuPy's own kernels end in the types of their arrays, as cupy_add__float32_float32_float32 does.
FloatFormat format_in_name(std::string_view symbol) {
  if (!symbol.starts_with("cupy_") || !contains(symbol, "__")) return FloatFormat::none;
  const std::vector<std::string_view> types = split(symbol.substr(symbol.rfind("__") + 2), "_");
  const auto is_same = [&](std::string_view type) { return type == types.back() || type == "float"; };
  return std::ranges::all_of(types, is_same) ? type_named(types.back()).format : FloatFormat::none;
}

// Another variant of the kernel may be loaded later, with other types.
struct TritonTypes {
  uint64_t lookups = 0;
  std::vector<uintptr_t> images;
  std::vector<ValueType> parameters;
};

void update_triton_types(const Kernel& kernel) {
  TritonTypes types{lookup_count(), images_with(kernel), {}};
  if (const Locked<TritonTypes> known(kernel.slots); known->images == types.images) {
    known->lookups = types.lookups;
    return;
  }
  for (const Declaration& each : triton_declarations(kernel)) types.parameters.push_back(pointee_of(each.type));
  *Locked<TritonTypes>(kernel.slots) = std::move(types);
}

ValueType triton_type(const Kernel& kernel, size_t parameter) {
  if (Locked<TritonTypes>(kernel.slots)->lookups != lookup_count()) update_triton_types(kernel);
  const Locked<TritonTypes> known(kernel.slots);
  return parameter < known->parameters.size() ? known->parameters[parameter] : ValueType{};
}

}  // namespace

// It is written once, and a kernel's record is never freed.
const KernelTraits& traits_of(const Kernel& kernel) {
  const Locked<KernelTraits> known(kernel.slots);
  if (known->is_known) return *known;
  // Inductor's kernels write into buffers that are old.
  *known = {true,
            is_users_kernel(kernel.symbol, "") || kernel.symbol.starts_with("triton_"),
            {},
            format_in_name(kernel.symbol),
            contains(kernel.symbol, "10TensorInfo"),
            contains(kernel.symbol, "6native13reduce_kernel")};
  // These take a count, a functor, and then the addresses of the result and the inputs.
  if (contains_any(kernel.symbol, "6native29vectorized_elementwise_kernelI|6native27unrolled_elementwise_kernelI") &&
      kernel.parameters.size() >= 3)
    known->output_place = kernel.parameters[2].offset;
  const std::vector<std::string> types =
      known->is_users ? parse_symbol(kernel.symbol).parameter_types : std::vector<std::string>();
  if (types.size() == kernel.parameters.size())
    std::ranges::transform(types, std::back_inserter(known->parameters), pointee_of);
  return *known;
}

ValueType type_of(const flight::TensorLayout& layout) {
  static const auto types = [] {
    std::array<ValueType, kElementTypes.size() + 1> all{};
    for (size_t index = 0; index < kElementTypes.size(); index++)
      all.at(index + 1) = type_named(kElementTypes.at(index).name);
    return all;
  }();
  return layout.type < types.size() ? types.at(layout.type) : ValueType{};
}

TypedPart part_among(std::span<const ProductOperand> operands, const Allocation& memory) {
  for (const auto& [address, type, line_length, lines, pitch, batch_count, batch_stride, is_result] : operands) {
    const FloatFormat format = format_of_library_type(type);
    const uint64_t elements = (batch_count - 1) * batch_stride + lines * pitch;
    const uint64_t bytes = std::min<uint64_t>(elements * bits_of(format).width / 8, memory.size);
    if (address == memory.address && format != FloatFormat::none && (bytes == memory.size || (is_result && bytes != 0)))
      return {format, bytes};
  }
  return {FloatFormat::none, memory.size};
}

ValueType declared_type(const Kernel& kernel, const KernelTraits& traits, size_t parameter) {
  if (parameter < traits.parameters.size()) return traits.parameters[parameter];
  const bool may_be_tritons = traits.is_users && traits.of_all == FloatFormat::none && !kernel.symbol.starts_with("_Z");
  return may_be_tritons ? triton_type(kernel, parameter) : ValueType{traits.of_all};
}

}  // namespace cudaguard
