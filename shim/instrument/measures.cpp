#include "instrument/measures.h"

#include <unordered_map>

namespace cudaguard {
namespace {

struct KnownHabits {
  std::unordered_map<size_t, KernelHabits> by_symbol_hash;
};

}  // namespace

KernelHabits habits_of(const Kernel& kernel) {
  const Locked<KnownHabits> known;
  const auto found = known->by_symbol_hash.find(std::hash<std::string_view>()(kernel.symbol));
  return found != known->by_symbol_hash.end() ? found->second : KernelHabits{};
}

// Two modules may each have a kernel of one name.
void record_habits_in(std::string_view cubin) {
  for (const auto& [symbol, habits] : kernel_habits_in(cubin)) {
    const Locked<KnownHabits> known;
    KernelHabits& all = known->by_symbol_hash[std::hash<std::string_view>()(symbol)];
    all = {all.may_poll || habits.may_poll, all.stores_by_exchange || habits.stores_by_exchange};
  }
}

}  // namespace cudaguard
