#include "instrument/measures.h"

#include <unordered_map>

namespace cudaguard {
namespace {

struct KnownHabits {
  std::unordered_map<size_t, KernelHabits> by_symbol_hash;
  std::unordered_map<size_t, std::vector<ConstantRead>> constants_by_symbol_hash;
};

}  // namespace

KernelHabits habits_of(const Kernel& kernel) {
  const Locked<KnownHabits> known;
  const auto found = known->by_symbol_hash.find(std::hash<std::string_view>()(kernel.symbol));
  return found != known->by_symbol_hash.end() ? found->second : KernelHabits{};
}

std::optional<KernelLimits> first_limits_of(CUfunction function, const Kernel& kernel) {
  using KnownLimits = Locked<std::optional<KernelLimits>>;
  if (const auto known = *KnownLimits(kernel.slots)) return known;
  const std::optional<KernelLimits> limits = query_limits({function, kernel.is_library_kernel}, {});
  return *KnownLimits(kernel.slots) = limits;
}

std::vector<ConstantRead> constants_read_by(const Kernel& kernel) {
  const Locked<KnownHabits> known;
  const auto found = known->constants_by_symbol_hash.find(std::hash<std::string_view>()(kernel.symbol));
  return found != known->constants_by_symbol_hash.end() ? found->second : std::vector<ConstantRead>{};
}

// Two modules may each have a kernel of one name.
void record_habits_in(std::string_view cubin) {
  for (const auto& [symbol, habits] : kernel_habits_in(cubin)) {
    Locked<KnownHabits>()->by_symbol_hash[std::hash<std::string_view>()(symbol)].add(habits);
  }
  for (auto& [symbol, reads] : constant_reads_in(cubin))
    Locked<KnownHabits>()->constants_by_symbol_hash[std::hash<std::string_view>()(symbol)] = std::move(reads);
}

}  // namespace cudaguard
