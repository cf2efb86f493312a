#include "checks/races/early_starts.h"

#include "checks/races/rules.h"
#include "diagnose/failures.h"
#include "instrument/first_uses.h"
#include "instrument/measures.h"
#include "report/reporter.h"

namespace cudaguard {

std::vector<MemoryUse> unwaited_uses(const StreamWork& launch, std::span<const MemoryUse> uses) {
  if (launch.kernel == nullptr || launch.author == Author::library) return {};
  const KernelHabits habits = habits_of(*launch.kernel);
  std::vector<MemoryUse> unwaited;
  std::ranges::copy_if(uses, std::back_inserter(unwaited), [&](const MemoryUse& use) {
    return !habits.may_poll && (!habits.may_wait_for_previous || use.precedes_wait);
  });
  return unwaited;
}

// One that has a fence before it lets the next start has done what it can, and works on today's GPUs.
void report_early_start(const Race& race, std::span<const PointerArgument> pointers) {
  if (race.earlier.work.kernel == nullptr) return;
  const KernelHabits previous = habits_of(*race.earlier.work.kernel);
  if (!previous.lets_next_start || previous.has_fence) return;
  if (Finding brief = explain_early_start(race, {}); was_reported(brief)) return publish(std::move(brief));
  std::vector<KernelLine> lines;
  for (const PointerArgument& each : pointers) {
    if (lines.empty() && each.buffer.allocated == race.later.use.buffer.allocated)
      lines = lines_of_first_use(*race.later.work.kernel, each.place);
  }
  publish(explain_early_start(race, lines));
}

}  // namespace cudaguard
