#include "checks/values/plan.h"

#include <unordered_map>
#include <utility>

#include "calls/launches.h"
#include "checks/values/arenas.h"
#include "checks/values/kernel_traits.h"
#include "checks/values/launch_numbers.h"
#include "checks/values/outputs.h"
#include "checks/values/short_writes.h"
#include "instrument/measures.h"
#include "state/allocations.h"
#include "state/skipped.h"
#include "state/streams.h"
#include "state/tensors.h"
#include "support/brief_lock.h"
#include "support/lifetime.h"
#include "support/text.h"

namespace cudaguard {
namespace {

// Such as a cache that each step adds a row to.
constexpr uint64_t kLargestOldBuffer = uint64_t{1} << 30;

constinit thread_local Sequence previous_work = 0;

// A scan must not fault, so a block that may be freed in a stream's order counts only if the launch surely uses it.
const Allocation* readable(const std::optional<Allocation>& tensor, const std::optional<Allocation>& block,
                           bool is_used, int device) {
  if (!block || block->device != device || block->host_can_touch()) return nullptr;
  if (tensor) return tensor->freed == 0 ? &*tensor : nullptr;
  const bool is_own_block = block->kind == MemoryKind::device || (block->kind == MemoryKind::pooled && is_used);
  return is_own_block && !any_tensor.load(std::memory_order_relaxed) ? &*block : nullptr;
}

// Plans are freed in batches, which is malloc's slow path, and slows the program's own allocations too.
std::shared_ptr<Plan> recycled_plan() {
  struct Recycled {
    std::array<std::shared_ptr<Plan>, 256> plans;
    size_t taken = 0;
  };
  constexpr size_t kMostKeptBuffers = 16;
  auto& [plans, taken] = per_thread<Recycled>();
  std::shared_ptr<Plan>& slot = plans.at(taken++ % plans.size());
  if (slot.use_count() != 1) return slot = std::make_shared<Plan>();
  std::shared_ptr<Plan> plan = slot;  // this orders the writes below after its last reader
  plan->buffers.clear();
  *plan = plan->buffers.capacity() <= kMostKeptBuffers ? Plan{.buffers = std::move(plan->buffers)} : Plan{};
  return plan;
}

bool hashes_all() { return options().values == ValueChecks::repeat; }

bool can_scan(const ValueBuffer& buffer) {
  if (buffer.memory.address % 16 != 0 || (buffer.format == FloatFormat::none && !hashes_all())) return false;
  if (buffer.is_new || buffer.memory.size <= kLargestOldBuffer) return true;
  count_skipped("buffers of more than 1 GiB were not scanned for NaN");
  return false;
}

struct ScannedMemory {
  Sequence allocated = 0;
  uint64_t stream = 0;
  bool is_made_on_several_streams = false;
};

struct LatestScanned : std::unordered_map<uintptr_t, ScannedMemory> {};

// It may forget, which costs one more scan. So does a result that was made on several streams, once it is whole.
void note_scanned(ValueBuffer& buffer, uint64_t stream) {
  constexpr size_t kMostRemembered = 1 << 16;
  const Locked<LatestScanned, BriefLock> latest;
  if (latest->size() == kMostRemembered) latest->clear();
  ScannedMemory& known = (*latest)[buffer.memory.address];
  buffer.is_first_use =
      known.allocated != buffer.memory.allocated || (known.is_made_on_several_streams && !buffer.is_new);
  buffer.may_be_unfinished =
      buffer.is_new && !buffer.is_first_use && (known.is_made_on_several_streams || known.stream != stream);
  known = {buffer.memory.allocated, stream, buffer.may_be_unfinished};
}

// Behind a kernel that waits, a scan would hold up other streams that share its connection to the GPU.
bool may_wait_for_others(const Launch& launch, const KernelTraits& traits) {
  if (!traits.is_users) return false;
  const auto is_shared = [](const PointerWord& word) { return word.block && word.block->host_can_touch(); };
  return streams_may_share_connections() && (!any_tensor || std::ranges::any_of(pointers_in(launch), is_shared));
}

void note_use(ValueBuffer& buffer, const Footprint& measured) {
  using Use = ValueBuffer::Use;
  const auto is_its = [&](const ArgumentFootprint& each) { return std::ranges::count(each.places, buffer.place) != 0; };
  const auto seen = std::ranges::find_if(measured, is_its);
  ByteRange& read = buffer.read.emplace(UINT64_MAX, 0);
  buffer.use = seen == measured.end() ? Use::none : Use::other;
  if (seen == measured.end()) return;
  for (const Touch& touch : seen->touches) {
    if (touch.kind != AccessKind::write)
      read = {std::min(read.begin, touch.hull.begin), std::max(read.end, touch.hull.end)};
  }
  if (seen->touches.size() != 1) return;
  const AccessKind kind = seen->touches.front().kind;
  if (kind == AccessKind::write) buffer.use = Use::only_written;
  if (kind == AccessKind::read && read.end == seen->buffer_bytes) buffer.use = Use::read_to_its_end;
}

bool has_buffer(const Plan& plan, const Allocation& memory) {
  return std::ranges::any_of(plan.buffers,
                             [&](const ValueBuffer& each) { return each.memory.address == memory.address; });
}

// A product's last launch may have only its result and a workspace, and yet passes on what the inputs held.
void add_operands(Plan& plan, std::span<const ProductOperand> operands, int device) {
  for (const ProductOperand& operand : operands) {
    const std::optional<Allocation> block = live_allocation_at(operand.address);
    const Allocation* memory = operand.is_result ? nullptr : readable(std::nullopt, block, true, device);
    if (memory != nullptr && !has_buffer(plan, *memory))
      plan.buffers.push_back({*memory, FloatFormat::none, operand.address - memory->address});
  }
  for (ValueBuffer& buffer : plan.buffers) {
    const TypedPart part = part_among(operands, buffer.memory);
    buffer.format = part.format;
    buffer.is_cut_short = part.bytes != buffer.memory.size;
    buffer.memory.size = part.bytes;
    buffer.is_opaque = buffer.is_opaque && part.format == FloatFormat::none;
  }
}

void choose_scans(Plan& plan, const KernelTraits& traits, const Launch& launch) {
  // A capture does not tell what earlier nodes have had.
  for (ValueBuffer& buffer : plan.buffers) {
    buffer.is_first_use = buffer.is_untouched;
    if (launch.runs()) note_scanned(buffer, launch.stream->identity().number);
  }
  const uintptr_t first_operand =
      traits.output_place ? whole_work(launch).argument_word(*traits.output_place, sizeof(void*)).value_or(0) : 0;
  const Outputs outputs(plan, traits, first_operand);
  for (ValueBuffer& buffer : plan.buffers) {
    buffer.is_unknown_input = buffer.is_first_use && outputs.are_all_new() && !buffer.is_new;
    const bool is_due =
        hashes_all() || buffer.is_first_use || (!launch.runs() && buffer.is_new) || outputs.may_include(buffer);
    buffer.is_scanned = is_due && can_scan(buffer);
    plan.sees_all = plan.sees_all && buffer.is_scanned;
  }
}

bool is_being_tuned(const Stack* stack) {
  const auto times_it = [](const PythonFrame* frame) {
    return frame->function.ends_with("_bench") && frame->file.ends_with("/triton/runtime/autotuner.py");
  };
  return stack != nullptr && std::ranges::any_of(stack->python, times_it);
}

}  // namespace

std::shared_ptr<const Plan> plan_for(const Launch& launch) {
  const Sequence since = std::exchange(previous_work, current_sequence());
  const KernelTraits& traits = traits_of(*launch.kernel);
  if (may_wait_for_others(launch, traits)) {
    count_skipped("launches were not scanned for NaN, since they may wait and streams share connections");
    return nullptr;
  }
  const std::shared_ptr<Plan> plan = recycled_plan();
  plan->kernel = launch.kernel;
  plan->stack = launch.stack != nullptr ? launch.stack : capture_history_stack();
  plan->position = any_tensor ? capture_tensor_stack() : plan->stack;
  const RawLibraryCall* call = any_tensor ? nullptr : current_library_call;
  if (call != nullptr && call->function->is_product) plan->product = call->function->symbol.c_str();
  for (const PointerWord& word : pointers_in(launch)) {
    if (hashes_all() && traits.takes_tensor_info && is_in_tensor_info(*launch.kernel, word.place)) continue;
    const Allocation* memory =
        readable(word.tensor, word.block, word.parameter.has_value(), launch.stream->identity().device);
    plan->sees_all = plan->sees_all && (memory != nullptr || !word.block || word.tensor);
    if (memory == nullptr || has_buffer(*plan, *memory)) continue;
    const ValueType type = memory->layout.type != 0   ? type_of(memory->layout)
                           : plan->product != nullptr ? ValueType{}
                           : word.parameter           ? declared_type(*launch.kernel, traits, *word.parameter)
                                                      : ValueType{traits.of_all};
    const bool is_new =
        memory->kind == MemoryKind::tensor && memory->allocated_at == plan->position && plan->position != nullptr;
    plan->buffers.push_back({*memory, type.format, word.address - memory->address, is_new,
                             is_new && memory->allocated > since, false, word.place, type.integer_bytes});
    plan->buffers.back().is_opaque = traits.is_users && word.parameter && memory->layout.type == 0 &&
                                     type.format == FloatFormat::none && type.integer_bytes == 0;
  }
  if (plan->product != nullptr) {
    add_operands(*plan, operands_of(*call), launch.stream->identity().device);
  } else if (!any_tensor && traits.is_users) {
    set_arenas_aside(*plan, traits, launch);
  }
  choose_scans(*plan, traits, launch);
  plan->is_backward = is_backward_thread();
  plan->is_tuned = traits.is_users && is_being_tuned(plan->stack);
  if (hashes_all()) plan->numbers = numbers_of(launch, traits);
  return plan->buffers.empty() ? nullptr : plan;
}

std::shared_ptr<const Plan> measured_plan(Plan plan, const Work& launch, const Footprint& measured) {
  // The patches see too little of TMA to say that some bytes were left alone.
  if (!habits_of(*launch.kernel).uses_descriptors()) {
    for (ValueBuffer& buffer : plan.buffers) note_use(buffer, measured);
  }
  add_integer_scans(launch, plan);
  return std::make_shared<const Plan>(std::move(plan));
}

std::shared_ptr<const Plan> plan_for(const Transfer& transfer, const Copy& copy) {
  previous_work = current_sequence();
  const auto buffer_at = [&](uintptr_t address) -> std::optional<ValueBuffer> {
    const std::optional<Allocation> tensor = tensor_at(address);
    const std::optional<Allocation> block = live_allocation_at(address);
    const Allocation* memory = readable(tensor, block, true, copy.stream->identity().device);
    return memory != nullptr
               ? std::optional(ValueBuffer{*memory, type_of(memory->layout).format, address - memory->address})
               : std::nullopt;
  };
  const auto is_on_host = [](uintptr_t address) {
    const std::optional<Allocation> block = live_allocation_at(address);
    return !block || block->on_host();
  };
  const std::optional<ValueBuffer> from = transfer.source ? buffer_at(transfer.source->address) : std::nullopt;
  std::optional<ValueBuffer> to = buffer_at(transfer.destination.address);
  if (transfer.is_empty() || (!to && !(from && is_on_host(transfer.destination.address)))) return nullptr;
  auto plan = std::make_shared<Plan>(Plan::Kind::to_host, nullptr, copy.stack);
  plan->bytes = transfer.span_of(to ? transfer.destination : *transfer.source);
  if (to) {
    plan->kind = !transfer.source || is_on_host(transfer.source->address) ? Plan::Kind::from_host : Plan::Kind::copy;
    to->is_scanned = can_scan(*to);
    if (to->is_scanned && copy.runs()) note_scanned(*to, copy.stream->identity().number);
    plan->buffers.push_back(*to);
  }
  if (from) plan->buffers.push_back(*from);
  return plan;
}

}  // namespace cudaguard
