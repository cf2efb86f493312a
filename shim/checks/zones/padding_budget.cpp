#include "checks/zones/padding_budget.h"

#include <map>
#include <unordered_map>
#include <utility>

#include "evidence/padding.h"
#include "gpu/driver.h"
#include "stack/origin.h"
#include "state/skipped.h"
#include "state/startup.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

constexpr uint64_t kNegligibleCost = 4 << 10;
constexpr uint64_t kShareOfGpu = 256;

struct Spending {
  std::unordered_map<uintptr_t, uint64_t> by_block;
  uint64_t total = 0;
};
using SpendingByContext = std::map<CUcontext, Spending>;

// Zones would double it, and guard only the first and the last of its many tensors.
bool is_small_segment_of_a_pool(uint64_t bytes) {
  return bytes <= 2 << 20 && pool_owner(calling_file(capture_history_stack())) != nullptr;
}

}  // namespace

bool is_worth_padding(const Allocate& request) {
  const uint64_t cost = cost_of_padding(request.kind, request.bytes_asked());
  if (cost <= kNegligibleCost) return true;
  const Device* device = known_device(current_device());
  if (device == nullptr || is_small_segment_of_a_pool(request.bytes_asked())) return false;
  CUcontext context = current_context();
  if ((*Locked<SpendingByContext>())[context].total + cost <= device->memory / kShareOfGpu) return true;
  count_skipped("allocations had no red zones, which would have taken too much memory");
  return false;
}

void record_padding(const Allocate& request) {
  const uint64_t cost = cost_of_padding(request.kind, request.bytes());
  if (cost <= kNegligibleCost) return;
  CUcontext context = current_context();
  const Locked<SpendingByContext> all;
  Spending& spending = (*all)[context];
  spending.total += cost - std::exchange(spending.by_block[request.address()], cost);
}

void forget_padding_of(const Allocation& block) {
  const Locked<SpendingByContext> all;
  Spending& spending = (*all)[block.context];
  if (const auto entry = spending.by_block.extract(block.address)) spending.total -= entry.mapped();
}

void forget_padding_in(CUcontext context) { Locked<SpendingByContext>()->erase(context); }

}  // namespace cudaguard
