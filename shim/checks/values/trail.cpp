#include "checks/values/trail.h"

#include "frameworks/element_types.h"
#include "state/autograd.h"
#include "state/tensors.h"
#include "support/text.h"

namespace cudaguard {
namespace {

using Kind = ValueOrigin::Kind;
constexpr uint32_t kAnyInfinity = kHasInfinity | kHasMinusInfinity;

uint64_t element_bytes_of(const ValueBuffer& buffer) { return bits_of(buffer.format).width / 8; }

uint64_t first_oddity(const Oddities& oddities) {
  return ~std::max({oddities.not_first_nan, oddities.not_first_infinity, oddities.not_first_unwritten});
}

bool kernel_is(const Plan& plan, std::string_view parts) {
  return plan.kernel != nullptr && contains_any(plan.kernel->symbol, parts);
}

// It computes nothing, so an oddity that no input has is one of its constants, or was in its output before.
bool only_moves_values(const Plan& plan) {
  return plan.kernel == nullptr || kernel_is(plan,
                                             "FillFunctor|masked_fill|index_fill|where_kernel|scatter_gather|index_"
                                             "elementwise|triu_tril|CatArray|cupy_fill");
}

// Its NaNs are those of its inputs, and its output keeps what it does not overwrite.
bool only_copies(const Plan& plan) {
  const auto is_typed = [](const ValueBuffer& buffer) { return buffer.memory.layout.type != 0; };
  return (plan.kernel == nullptr || kernel_is(plan, "copy_kernel|index_put")) && plan.buffers.size() >= 2 &&
         std::ranges::all_of(plan.buffers, is_typed);
}

// Masks make -inf in many ways, and it is harmless until it becomes a NaN.
bool is_computed(const ValueOrigin& origin, uint32_t kinds) {
  if (origin.kind == Kind::unwritten) return origin.first_nan.has_value();
  return origin.kind <= Kind::unseen && (kinds != kHasMinusInfinity || origin.buffer.format == FloatFormat::float16);
}

// Only its operator tells whether that is a placeholder or a result, as of the mean of nothing.
bool is_filled_in_nan(const ValueOrigin& origin) {
  const Plan& plan = *origin.step.plan;
  return origin.kind == Kind::meant && (origin.kinds & kHasNan) != 0 && origin.buffer.is_new &&
         kernel_is(plan, "FillFunctor");
}

// Attention keeps a logarithm for each row for its backward pass, with +inf as padding and for rows that are masked
// out.
bool is_attentions_padding(const Plan& plan, const ValueBuffer& buffer, uint32_t kinds) {
  constexpr int kRankOfRows = 3;
  return kinds == kHasInfinity && buffer.format == FloatFormat::float32 && buffer.memory.layout.rank <= kRankOfRows &&
         kernel_is(plan, "fmha_cutlass|flash_fwd|flash_bwd");
}

bool is_true_infinity(const ValueOrigin& origin) {
  const bool may_be_a_mask =
      origin.kinds == kHasMinusInfinity && kernel_is(*origin.step.plan, "triton_|fmha|flash|cudnn|CUDAFunctor");
  if (origin.kind == Kind::unseen) return (origin.kinds & kHasInfinity) != 0;
  return origin.kind <= Kind::other_rank && !may_be_a_mask;
}

void arrive(std::vector<Arrival>& arrivals, Arrival arrival, const Step& step) {
  arrival.steps_later = step.number - arrival.origin->step.number;
  if (!*arrival.origin->is_settled) arrivals.push_back(std::move(arrival));
}

}  // namespace

// Only the first and the last are known for sure.
bool Trail::Taint::has_oddity_in(uint64_t offset, uint64_t bytes) const {
  const auto holds = [&](uint64_t element) { return element * element_bytes_of(buffer) - offset < bytes; };
  const uint64_t span = oddities.end - first_oddity(oddities);
  const bool is_within_run =
      oddities.count == span && offset / element_bytes_of(buffer) - first_oddity(oddities) < span;
  return holds(first_oddity(oddities)) || holds(oddities.end - 1) || is_within_run;
}

bool Trail::Taint::is_passed_over_in(const ValueBuffer& given) const {
  const uint64_t width = element_bytes_of(buffer);
  const ByteRange span =
      is_guess ? ByteRange{0, given.memory.size} : ByteRange{first_oddity(oddities) * width, oddities.end * width};
  return given.read && !given.read->overlaps(span);
}

const Trail::Taint* Trail::taint_of(const ValueBuffer& buffer) const {
  const auto found = taints_.find(buffer.memory.address);
  return found != taints_.end() && found->second.buffer.memory.allocated == buffer.memory.allocated ? &found->second
                                                                                                    : nullptr;
}

// A NaN before an infinity, one that was computed before one that was meant, and then the oldest.
const Trail::Taint* Trail::strongest_input(const Plan& plan) const {
  const auto rank = [](const Taint* taint) {
    return std::tuple(taint->kinds == 0, (taint->kinds & kHasNan) == 0, taint->is_guess,
                      taint->origin->is_settled->load(), taint->origin->kind, taint->origin->step.number);
  };
  const Taint* strongest = carried_ && carried_by_ == plan.position ? &*carried_ : nullptr;
  for (const ValueBuffer& buffer : plan.buffers) {
    const Taint* taint = taint_of(buffer);
    if (taint == nullptr || (taint->kinds == kHasUnwritten && taint->is_passed_over_in(buffer))) continue;
    if (taint->origin->kind == Kind::meant && is_attentions_padding(plan, buffer, taint->kinds)) continue;
    if (strongest == nullptr || rank(taint) < rank(strongest)) strongest = taint;
  }
  return strongest;
}

bool Trail::was_left_there(const ValueBuffer& buffer, const ScanResult& result) const {
  const uintptr_t first = buffer.memory.address + first_oddity(result.oddities) * element_bytes_of(buffer);
  const auto after = taints_.upper_bound(first);
  if (after == taints_.begin()) return false;
  const Taint& old = std::prev(after)->second;
  const uint64_t element = (first - old.buffer.memory.address) / element_bytes_of(old.buffer);
  return old.kinds != 0 && old.buffer.memory.allocated != buffer.memory.allocated &&
         element >= first_oddity(old.oddities) && element < old.oddities.end;
}

Trail::Origin Trail::origin_of(const Step& step, const ValueBuffer& buffer, const ScanResult& result,
                               const Taint* input) const {
  const Plan& plan = *step.plan;
  const auto made_here = [&](Kind kind, Origin from = nullptr) {
    return std::make_shared<const ValueOrigin>(kind, step, buffer, result.kinds, result.oddities, std::move(from));
  };
  const auto turned_into_nan = [&] {
    ValueOrigin later = *input->origin;
    for (const ValueBuffer& other : plan.buffers) {
      const Taint* taint = later.kind == Kind::unwritten && !later.first_nan ? taint_of(other) : nullptr;
      if (taint != nullptr && taint != input && &other != &buffer && taint->origin->kind == Kind::unwritten)
        later.also_unwritten.push_back(other);
    }
    later.first_nan = later.first_nan.value_or(step);
    return std::make_shared<const ValueOrigin>(std::move(later));
  };
  const Taint* own = taint_of(buffer);
  const bool has_nan = (result.kinds & kHasNan) != 0;
  // An input stays as it was.
  if (own != nullptr && own->kinds == result.kinds && own->oddities.count >= result.oddities.count) {
    if (own->kinds != kHasUnwritten || own->oddities.count == result.oddities.count) return own->origin;
  }
  if (result.kinds == kHasUnwritten)
    return input != nullptr && input != own && input->kinds == kHasUnwritten && buffer.is_new
               ? input->origin
               : made_here(Kind::unwritten);
  if (plan.kind == Plan::Kind::from_host) {
    const uint64_t width = element_bytes_of(buffer);
    const bool is_beside_copies = result.oddities.end * width <= buffer.offset ||
                                  first_oddity(result.oddities) * width >= buffer.offset + plan.bytes;
    return made_here(plan.is_late && is_beside_copies ? Kind::unwritten : Kind::host);
  }
  if (input != nullptr && input->kinds != 0) {
    const bool is_explained = has_nan ? (input->kinds & kHasNan) != 0 : (input->kinds & (kAnyInfinity | kHasNan)) != 0;
    const bool uses_leftovers = input->origin->kind == Kind::unwritten && input != own && !only_moves_values(plan) &&
                                !only_copies(plan) && has_nan;
    if (is_explained) return uses_leftovers ? turned_into_nan() : input->origin;
    if (has_nan && (input->kinds & kAnyInfinity) == 0) return turned_into_nan();
    if (has_nan && !only_moves_values(plan))
      return is_true_infinity(*input->origin) ? turned_into_nan() : made_here(Kind::computed, input->origin);
  }
  if (!buffer.is_new && (was_left_there(buffer, result) || (has_nan && lost_at_ == 0 && only_copies(plan))))
    return made_here(Kind::unwritten);
  if (plan.kernel == nullptr || plan.is_late || (has_nan && kernel_is(plan, "copy_kernel|CatArray")))
    return made_here(Kind::unseen);
  if (only_moves_values(plan) || is_attentions_padding(plan, buffer, result.kinds)) return made_here(Kind::meant);
  // A failed assert_close divides by the expected values, to word its message.
  if (has_frame_in(plan.stack, "/torch/testing/_comparison.py")) return made_here(Kind::meant);
  if (kernel_is(plan, "nccl")) return made_here(Kind::other_rank);
  constexpr uint64_t kLongMemory = 2000;
  return made_here(lost_at_ != 0 && step.number - lost_at_ < kLongMemory ? Kind::unseen : Kind::computed);
}

void Trail::clear(const ValueBuffer& buffer) {
  auto first = taints_.lower_bound(buffer.memory.address);
  if (first != taints_.begin() && std::prev(first)->second.buffer.memory.end() > buffer.memory.address) --first;
  taints_.erase(first, taints_.lower_bound(buffer.memory.end()));
}

// An arena's oddities may be integers. And a launch that puts numbers where nothing had written only fills that part.
void Trail::drop_false_inputs(const Plan& plan, std::span<const ScanResult> results) {
  const ScanResult* next = results.data();
  for (const ValueBuffer& buffer : plan.buffers) {
    const ScanResult* found = buffer.is_scanned ? next++ : nullptr;
    const Taint* own = found != nullptr && (found->kinds & ~kHasUnwritten) != 0 ? taint_of(buffer) : nullptr;
    const bool is_filled = own != nullptr && own->kinds == kHasUnwritten && found->oddities.count < own->oddities.count;
    if (buffer.is_arena || is_filled) clear(buffer);
  }
}

// What no scan has seen before, and this launch has not written, it has found that way.
void Trail::add_unknown_inputs(const Step& step, std::span<const ScanResult> results) {
  const ScanResult* next = results.data();
  for (const ValueBuffer& buffer : step.plan->buffers) {
    const ScanResult* found = buffer.is_scanned ? next++ : nullptr;
    if (found == nullptr || found->kinds == 0 || buffer.format == FloatFormat::none || buffer.is_new) continue;
    const bool is_fresh = found->kinds == kHasUnwritten;
    const bool is_blank = is_fresh && found->oddities.count == buffer.memory.size / element_bytes_of(buffer);
    if ((!is_blank && !buffer.is_unknown_input) || taint_of(buffer) != nullptr) continue;
    const Kind kind = is_fresh || only_copies(*step.plan) ? Kind::unwritten : Kind::unseen;
    auto origin = std::make_shared<const ValueOrigin>(kind, step, buffer, found->kinds, found->oddities);
    clear(buffer);
    taints_[buffer.memory.address] = {std::move(origin), buffer, found->kinds, found->oddities, nullptr, step.number};
  }
}

// A tensor that resize_ made, as index_select's is, cannot be scanned. Its reader must not count as the origin.
void Trail::pass_to_untyped(const Step& step, const Taint& input) {
  for (const ValueBuffer& buffer : step.plan->buffers) {
    if (!buffer.is_new || buffer.memory.layout.type != 0 || buffer.format != FloatFormat::none) continue;
    clear(buffer);
    taints_[buffer.memory.address] = {input.origin, buffer, input.kinds, {}, nullptr, step.number, true};
  }
}

// A copy that was not scanned, since it has no type or is in a graph, passes on what its source has.
void Trail::pass_through_copy(const Step& step) {
  const Plan& plan = *step.plan;
  const ValueBuffer& target = plan.buffers.front();
  const Taint* source = plan.buffers.size() == 2 ? taint_of(plan.buffers[1]) : nullptr;
  std::optional<Taint> taint = source != nullptr ? std::optional(*source) : std::nullopt;
  const bool is_whole = plan.bytes >= target.memory.size;
  if (is_whole) clear(target);
  if (!taint) return;
  if (!is_whole || plan.buffers[1].offset != 0) {
    const bool is_copied = taint->kinds != 0 && taint->has_oddity_in(plan.buffers[1].offset, plan.bytes);
    if (!is_copied || taint_of(target) != nullptr) return;
    taint->is_guess = true;
  }
  taint->buffer.memory = target.memory;
  taints_[target.memory.address] = std::move(*taint);
}

// A truth value or an index that was made from it.
void Trail::derive(const Step& step, const Taint& input) {
  for (const ValueBuffer& buffer : step.plan->buffers) {
    const TensorElement* element = element_type(buffer.memory.layout.type);
    if (!buffer.is_new || buffer.format != FloatFormat::none || element == nullptr) continue;
    const auto source = std::ranges::find(step.plan->buffers, input.buffer.memory.address,
                                          [](const ValueBuffer& each) { return each.memory.address; });
    // The test may be of a part that is sound.
    const bool is_of_part =
        source != step.plan->buffers.end() && input.kinds != 0 && kernel_is(*step.plan, "elementwise");
    if (is_of_part &&
        !input.has_oddity_in(source->offset, buffer.memory.size / element->bytes * element_bytes_of(input.buffer)))
      continue;
    clear(buffer);
    const bool matters = input.kinds == 0 || is_computed(*input.origin, input.kinds) || (input.kinds & kHasNan) != 0;
    if (matters)
      taints_[buffer.memory.address] = {input.origin, buffer, 0, {}, input.kinds != 0 ? step.plan->stack : input.test};
  }
}

void Trail::reach_host(const Step& step, std::vector<Arrival>& arrivals) const {
  const ValueBuffer& source = step.plan->buffers.front();
  const Taint* taint = taint_of(source);
  if (taint == nullptr || taint->is_guess || taint->kinds == kHasUnwritten ||
      !(is_computed(*taint->origin, taint->kinds) || is_filled_in_nan(*taint->origin)))
    return;
  if (taint->kinds == 0)
    return arrive(arrivals, {taint->origin, Arrival::Way::test, step.plan->stack, 0, taint->test}, step);
  if (taint->has_oddity_in(source.offset, step.plan->bytes))
    arrive(arrivals, {taint->origin, Arrival::Way::host, step.plan->stack, 0}, step);
}

// A backward pass starts from a number that autograd knows, which was made since the last one.
void Trail::reach_loss(const Step& step, std::vector<Arrival>& arrivals) const {
  for (const auto& [address, taint] : taints_) {
    const Allocation& memory = taint.buffer.memory;
    const bool is_loss = memory.layout.type != 0 && memory.layout.rank == 0 && has_made_nodes(memory.allocated_at);
    const std::optional<Allocation> now = is_loss ? tensor_at(address, step.sequence) : std::nullopt;
    const bool is_alive = now && now->allocated == memory.allocated && (now->freed == 0 || now->freed > step.sequence);
    if (is_alive && (taint.kinds & (kHasNan | kHasInfinity)) != 0 && taint.made_in > last_backward_)
      arrive(arrivals, {taint.origin, Arrival::Way::loss, memory.allocated_at, 0}, step);
  }
}

void Trail::follow(const Step& step, std::span<const ScanResult> results, std::vector<Arrival>& arrivals) {
  const Plan& plan = *step.plan;
  if (plan.is_backward && step.number != last_backward_ + 1) reach_loss(step, arrivals);
  if (plan.is_backward) last_backward_ = step.number;
  if (taints_.empty() && std::ranges::all_of(results, [](const ScanResult& result) { return result.kinds == 0; }))
    return carried_.reset();
  if (plan.kind == Plan::Kind::to_host) return reach_host(step, arrivals);
  drop_false_inputs(plan, results);
  add_unknown_inputs(step, results);
  const Taint* strongest = strongest_input(plan);
  const std::optional<Taint> input = strongest != nullptr ? std::optional(*strongest) : std::nullopt;
  std::vector<std::pair<const ValueBuffer*, std::optional<Taint>>> changes;
  const ScanResult* result = results.data();
  for (const ValueBuffer& buffer : plan.buffers) {
    if (!buffer.is_scanned) continue;
    const ScanResult& found = *result++;
    if (buffer.format == FloatFormat::none) continue;
    changes.emplace_back(&buffer, std::nullopt);
    if (found.kinds == 0) continue;
    changes.back().second = {
        origin_of(step, buffer, found, strongest), buffer, found.kinds, found.oddities, nullptr, step.number};
    const Origin& origin = changes.back().second->origin;
    changes.back().second->is_guess =
        buffer.may_be_unfinished && origin->kind == Kind::computed && origin->step.plan->position == plan.position;
    const bool is_spoilt = (found.kinds & (kHasNan | kHasInfinity)) != 0 && taint_of(buffer) == nullptr &&
                           !buffer.is_new && origin->kind != Kind::meant;
    if (is_spoilt && has_frame_in(plan.stack, "/torch/optim/optimizer.py"))
      arrive(arrivals, {origin, Arrival::Way::weights, plan.stack, 0}, step);
  }
  if (plan.kernel == nullptr && changes.empty()) pass_through_copy(step);
  const bool is_checked_by_scaler = kernel_is(plan, "non_finite_check");
  for (auto& [buffer, taint] : changes) {
    clear(*buffer);
    if (!taint) continue;
    // The scaler skips this step.
    if (is_checked_by_scaler && taint->origin->step.plan->is_backward) *taint->origin->is_settled = true;
    taints_[buffer->memory.address] = std::move(*taint);
  }
  // An operator's earlier launch left its result as it was in the pool, and this one has overwritten that.
  if (input && input->buffer.is_new && !input->is_guess && taint_of(input->buffer) == nullptr) return carried_.reset();
  if (input && !input->is_guess) derive(step, *input);
  if (input && input->kinds != 0 && plan.kernel != nullptr) pass_to_untyped(step, *input);
  const auto is_workspace = [](const ValueBuffer& buffer) {
    return buffer.memory.layout.type == 0 || (buffer.is_new && buffer.format == FloatFormat::none);
  };
  const bool may_carry = input && input->kinds != 0 && plan.position != nullptr && !plan.position->python.empty() &&
                         std::ranges::any_of(plan.buffers, is_workspace);
  carried_ = may_carry ? input : std::nullopt;
  carried_by_ = plan.position;
}

void Trail::lose(const Step& step) {
  for (const ValueBuffer& buffer : step.plan->buffers) {
    if (buffer.is_scanned) clear(buffer);
  }
  lost_at_ = step.number;
}

void Trail::blame_assert(const Step& step, std::vector<Arrival>& arrivals) const {
  const Taint* input = strongest_input(*step.plan);
  if (input != nullptr && !input->is_guess && input->origin->kind != Kind::meant && input->kinds != kHasUnwritten &&
      input->kinds != kHasMinusInfinity)
    arrive(arrivals, {input->origin, Arrival::Way::assertion, step.plan->stack, 0}, step);
}

}  // namespace cudaguard
