#include "stack/call_sites.h"

#include <unwind.h>

#include <algorithm>
#include <utility>

#include "support/processor.h"
#include "support/spare_stack.h"

namespace cudaguard {
namespace {

constexpr size_t kMostWithOneKey = 16;

struct Search {
  std::span<void* const> wanted;
  size_t matched = 0;
  std::vector<CallSites::Return> found{};
  uintptr_t callees_stack = 0;
  uintptr_t callees_frame_pointer = 0;
};

_Unwind_Reason_Code visit_frame(_Unwind_Context* frame, void* data) {
  auto& search = *static_cast<Search*>(data);
  const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
  const uintptr_t stack = _Unwind_GetCFA(frame);
  const uintptr_t callees_stack = std::exchange(search.callees_stack, stack);
  const uintptr_t callees_frame_pointer = std::exchange(search.callees_frame_pointer, frame_pointer_of(frame));
  if (address != search.wanted[search.matched]) return search.matched == 0 ? _URC_NO_REASON : _URC_END_OF_STACK;
  const std::vector<void* const*> slots = return_address_slots(callees_stack, callees_frame_pointer, stack, address);
  const auto is_on_own_stack = [](void* const* slot) { return roomy_stack.holds(slot); };
  if (slots.empty() || !std::ranges::all_of(slots, is_on_own_stack)) return _URC_END_OF_STACK;
  for (void* const* slot : slots) search.found.push_back({slot, *slot});
  return ++search.matched < search.wanted.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

}  // namespace

// Innermost first: a slot that matches proves that its caller's frame is there to be read.
std::optional<uint64_t> CallSites::recognise(uint64_t key) {
  credit_++;
  const auto known = by_key_.find(key);
  if (known == by_key_.end()) return std::nullopt;
  for (const Site& site : known->second) {
    if (std::ranges::all_of(site.returns, [](const Return& each) { return *each.slot == each.address; }))
      return site.id;
  }
  return std::nullopt;
}

// libunwind's fast walk gives no slots, so libgcc walks the same frames again. It stops short of the last, since that
// may be a wild address, which libgcc would read.
void CallSites::learn(uint64_t key, std::span<void* const> addresses, uint64_t id) {
  if (addresses.size() < 2 || credit_ < kPriceOfLearning || !roomy_stack.holds(__builtin_frame_address(0))) return;
  credit_ -= kPriceOfLearning;
  Search search{addresses.first(addresses.size() - 1)};
  search.found.reserve(search.wanted.size());
  _Unwind_Backtrace(visit_frame, &search);
  if (search.matched != search.wanted.size()) return;
  if (++sites_ > kMostSites) {
    by_key_.clear();
    sites_ = 1;
  }
  std::vector<Site>& sites = by_key_[key];
  if (sites.size() == kMostWithOneKey) sites.erase(sites.begin());
  sites.push_back({std::move(search.found), id});
}

}  // namespace cudaguard
