#include "checks/values/launch_numbers.h"

#include <algorithm>
#include <cstring>

#include "calls/launches.h"
#include "support/hash.h"

namespace cudaguard {
namespace {

// PyTorch's TensorInfo is a pointer, room for 25 sizes and 25 strides, and the number of dimensions.
constexpr size_t kTensorInfoDimensions = 25;

// The bytes of a size; zero for any other parameter.
size_t index_bytes_of(const Parameter& parameter) {
  const size_t bytes = parameter.size / (2 * kTensorInfoDimensions);
  return (bytes == 4 || bytes == 8) && parameter.size == 2 * (sizeof(void*) + bytes * kTensorInfoDimensions) ? bytes
                                                                                                             : 0;
}

// The room that a TensorInfo does not use holds the stack's old words.
void erase_leftovers(const Kernel& kernel, std::string& arguments) {
  for (const Parameter& each : kernel.parameters) {
    const size_t bytes = index_bytes_of(each);
    if (bytes == 0 || each.offset + each.size > arguments.size()) continue;
    char* const sizes = &arguments[each.offset + sizeof(void*)];
    char* const strides = sizes + bytes * kTensorInfoDimensions;
    char* const dimensions = strides + bytes * kTensorInfoDimensions;
    const size_t used = bytes * std::min<size_t>(static_cast<uint8_t>(*dimensions), kTensorInfoDimensions);
    std::fill(sizes + used, strides, 0);
    std::fill(strides + used, dimensions + sizeof(void*), 0);
  }
  // Some take a functor by reference, and never follow it. That address moves with the depth of the caller's stack.
  constexpr uintptr_t kNearBytes = 1 << 20;
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  for (size_t place = 0; place + sizeof here <= arguments.size(); place += sizeof here) {
    uintptr_t word = 0;
    std::memcpy(&word, &arguments[place], sizeof word);
    if (word - here < kNearBytes) arguments.replace(place, sizeof word, sizeof word, '\0');
  }
}

}  // namespace

uint64_t numbers_of(const Launch& launch, const KernelTraits& traits) {
  const Work& work = whole_work(launch);
  std::string arguments = work.arguments;
  for (const PointerWord& word : pointers_in(launch)) {
    const std::optional<Allocation>& buffer = word.tensor ? word.tensor : word.block;
    const uint64_t offset = buffer ? word.address - buffer->address : 0;
    if (buffer) std::memcpy(&arguments[word.place], &offset, sizeof offset);
  }
  if (traits.takes_tensor_info) erase_leftovers(*launch.kernel, arguments);
  uint64_t hash = std::hash<std::string>()(arguments);
  for (const Dimensions& extents : {work.shape.grid, work.shape.block})
    hash = mix_hash(mix_hash(mix_hash(hash, extents[0]), extents[1]), extents[2]);
  return hash;
}

bool is_in_tensor_info(const Kernel& kernel, size_t place) {
  return std::ranges::any_of(kernel.parameters, [&](const Parameter& each) {
    return index_bytes_of(each) != 0 && place > each.offset && place < each.offset + each.size;
  });
}

}  // namespace cudaguard
