#include "instrument/descriptors.h"

#include <algorithm>

#include "instrument/measures.h"
#include "libraries/calls/records.h"
#include "state/allocations.h"
#include "state/tensors.h"

namespace cudaguard {
namespace {

// Half of a CUtensorMap, since cuDNN passes no more.
constexpr size_t kDescriptorBytes = 64;

// A struct's padding may hold a stale pointer, but then among others. A descriptor has only its first word as one.
bool starts_descriptor(const Work& launch, size_t place) {
  const auto holds_it = [&](const Parameter& each) {
    return place >= each.offset && (place - each.offset) % kDescriptorBytes == 0 &&
           place + kDescriptorBytes <= each.offset + each.size;
  };
  if (std::ranges::none_of(launch.kernel->parameters, holds_it)) return false;
  const auto word_at = [&](size_t offset) { return launch.argument_word(place + offset, sizeof(void*)).value_or(0); };
  if (!is_among_cuda_memory(word_at(0)) || word_at(sizeof(void*)) == 0) return false;
  for (size_t offset = sizeof(void*); offset < kDescriptorBytes; offset += sizeof(void*)) {
    if (is_among_cuda_memory(word_at(offset))) return false;
  }
  return habits_of(*launch.kernel).uses_descriptors();
}

}  // namespace

std::optional<AccessKind> use_of_descriptor(const Work& launch, uint32_t place, const Allocation& buffer,
                                            Author author) {
  // A product's call gives its bytes exactly.
  if (current_library_call != nullptr && current_library_call->function->is_product) return std::nullopt;
  if (!starts_descriptor(launch, place)) return std::nullopt;
  const bool is_operators_result = author >= Author::framework && buffer.kind == MemoryKind::tensor &&
                                   buffer.allocated_at != nullptr && buffer.allocated_at == capture_tensor_stack();
  return is_operators_result && habits_of(*launch.kernel).stores_by_descriptor ? AccessKind::write : AccessKind::read;
}

Touch touch_through_descriptor(AccessKind kind, uint64_t start, uint64_t buffer_bytes) {
  constexpr uint64_t kLeastBytes = 16;
  const ByteRanges first{{start, std::min(start + kLeastBytes, buffer_bytes)}};
  return {kind, {start, buffer_bytes}, std::make_shared<const ByteRanges>(first), true};
}

std::vector<uintptr_t> described_addresses(const Work& launch) {
  std::vector<uintptr_t> addresses;
  for (size_t place = 0; place + kDescriptorBytes <= launch.arguments.size(); place += sizeof(void*)) {
    if (starts_descriptor(launch, place)) addresses.push_back(launch.argument_word(place, sizeof(void*)).value_or(0));
  }
  return addresses;
}

}  // namespace cudaguard
