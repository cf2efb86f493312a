#include "instrument/launch_buffers.h"

#include <algorithm>
#include <unordered_set>

#include "stack/origin.h"
#include "state/allocations.h"
#include "state/tensors.h"
#include "support/address.h"
#include "support/hash.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct DividedBlocks {
  std::unordered_set<Sequence> blocks;
};

struct Authors {
  std::unordered_map<const Stack*, Author> by_stack;
};

void note_block_at(uintptr_t address) {
  if (const auto block = live_allocation_at(address)) Locked<DividedBlocks>()->blocks.insert(block->allocated);
}

Author author_in(std::string_view file) {
  const Framework* framework = framework_in(file);
  if (framework == nullptr) return Author::user;
  if (framework->name == "Triton") return Author::triton;
  return framework->is_nvidias ? Author::library : Author::framework;
}

uint64_t hash_kernel_and_shape(const Kernel* kernel, const LaunchShape& shape) {
  uint64_t hash = mix_hash(mix_hash(0, address_of(kernel)), shape.dynamic_shared);
  for (size_t axis = 0; axis < 3; axis++)
    hash = mix_hash(hash, uint64_t{shape.grid.at(axis)} << 16 | shape.block.at(axis));
  return hash;
}

uint64_t hash_of_all_but_pointers(const Work& work) {
  uint64_t hash = 1;
  for (const auto& [offset, size] : work.kernel->parameters) {
    // A library's struct has hundreds of words, and one of a fixed size is read with no call.
    const size_t rest = size % sizeof(uint64_t);
    for (size_t at = 0; at < size - rest; at += sizeof(uint64_t)) {
      const uint64_t word = work.argument_word(offset + at, sizeof(uint64_t)).value_or(0);
      hash = mix_hash(hash, is_among_cuda_memory(word) ? 1 : word);
    }
    if (rest != 0) hash = mix_hash(hash, work.argument_word(offset + size - rest, rest).value_or(0));
  }
  return hash;
}

uint64_t hash_of_numbers(const Work& work, const LaunchBuffers& buffers) {
  uint64_t hash = 1;
  for (const auto& [offset, size] : work.kernel->parameters) {
    if (size > sizeof(uint64_t) || buffers.pointer_at(offset) != nullptr) continue;
    hash = mix_hash(hash, work.argument_word(offset, size).value_or(0));
  }
  return hash;
}

std::optional<Allocation> buffer_among(const std::optional<Allocation>& tensor,
                                       const std::optional<Allocation>& block) {
  if (tensor) return tensor->freed == 0 && !tensor->in_graph_pool ? tensor : std::nullopt;
  return block && !is_divided(*block) ? block : std::nullopt;
}

void read_buffers(const Work& launch, std::span<const PointerWord> words, LaunchBuffers& into) {
  into.pointers.clear();
  into.unexplained.clear();
  into.measured = nullptr;
  into.strays.clear();
  for (const PointerWord& word : words) {
    if (!is_among_cuda_memory(word.address)) continue;
    std::optional<Allocation> buffer = buffer_among(word.tensor, word.block);
    if (buffer || (buffer = buffer_at(word.address - 1))) {
      into.pointers.push_back({word.place, word.address, *buffer});
    } else {
      into.unexplained.push_back(word.address);
    }
  }
  launch.for_each_possible_address([&](uintptr_t word) {
    if (word >= kLowestGpuAddress && !is_among_cuda_memory(word)) into.unexplained.push_back(word);
  });
  into.stack = launch.stack;
  into.author = author_of(*launch.kernel, launch.stack);
  into.numbers = hash_of_numbers(launch, into);
  into.all_but_pointers = hash_of_all_but_pointers(launch);
  into.kernel_and_shape = hash_kernel_and_shape(launch.kernel, launch.shape);
}

}  // namespace

const PointerArgument* LaunchBuffers::pointer_at(uint32_t place) const {
  const auto found = std::ranges::lower_bound(pointers, place, {}, &PointerArgument::place);
  return found != pointers.end() && found->place == place ? &*found : nullptr;
}

bool LaunchBuffers::includes(const Allocation& buffer) const {
  return std::ranges::any_of(pointers, [&](const auto& each) { return each.buffer.allocated == buffer.allocated; });
}

uint64_t hash_of_node(const Work& launch) {
  return mix_hash(hash_kernel_and_shape(launch.kernel, launch.shape),
                  std::hash<std::string_view>()(std::string_view(launch.arguments).substr(0, kMostArgumentBytes)));
}

LaunchBuffers& current_launch_buffers() { return per_thread<LaunchBuffers>(); }

void read_buffers(const Work& launch, LaunchBuffers& into) {
  std::vector<PointerWord> words;
  find_pointers(launch, words);
  read_buffers(launch, words, into);
}

void read_launch_buffers(const Launch& launch, LaunchBuffers& into) {
  read_buffers(whole_work(launch), pointers_in(launch), into);
  // A check asks every stream whether it is idle, so a check for each would take the square of their number.
  constexpr uint32_t kMostStreamsToldApart = 16;
  LaunchKey& key = into.key;
  key.kernel = mix_hash(0, address_of(launch.kernel));
  key.site = mix_hash(mix_hash(key.kernel, address_of(launch.stack)),
                      std::min(launch.stream->identity().number, kMostStreamsToldApart));
  key.shape = mix_hash(key.site, into.kernel_and_shape);
  for (const PointerArgument& each : into.pointers) key.shape = mix_hash(key.shape, each.buffer.end() - each.pointer);
  key.numbers = mix_hash(key.shape, into.numbers);
}

std::optional<Allocation> buffer_at(uintptr_t address) {
  return is_among_cuda_memory(address) ? buffer_among(tensor_at(address), live_allocation_at(address)) : std::nullopt;
}

void note_divided_block(const Allocation& tensor) {
  note_block_at(tensor.address);
  note_block_at(tensor.end() - 1);
}

void forget_divided_block(const Allocation& block) { Locked<DividedBlocks>()->blocks.erase(block.allocated); }

bool is_divided(const Allocation& block) {
  return any_tensor.load(std::memory_order_relaxed) && Locked<DividedBlocks>()->blocks.contains(block.allocated);
}

Author author_of(const Stack* stack) {
  if (stack == nullptr) return Author::framework;  // the most lenient
  auto& known = per_thread<Authors>().by_stack;
  if (const auto found = known.find(stack); found != known.end()) return found->second;
  return known[stack] = author_in(calling_file(stack));
}

// What torch.compile generates is the framework's, whoever launches it.
Author author_of(const Kernel& kernel, const Stack* stack) {
  const bool is_generated = kernel.symbol.starts_with("triton_") &&
                            starts_with_any(kernel.symbol, "triton_poi|triton_red|triton_per|triton_tem|triton_for");
  return is_generated ? Author::framework : author_of(stack);
}

}  // namespace cudaguard
