#include "checks/zones/damage.h"

#include <algorithm>

#include "checks/zones/rules.h"
#include "checks/zones/spills.h"
#include "diagnose/expected.h"
#include "diagnose/failures.h"
#include "report/reporter.h"
#include "rules/wording.h"
#include "stack/origin.h"
#include "state/allocations.h"
#include "state/sequence.h"
#include "state/skipped.h"

namespace cudaguard {
namespace {

// An overrun starts at its own buffer, and comes into a neighbour's zone from the far end.
bool comes_from_outside(const Damage& damage) {
  const uint64_t gap = damage.is_before() ? damage.buffer.address - damage.last : damage.first - damage.buffer.end();
  return damage.reaches_far_end() && gap > damage.zone.size / 2;
}

void report_one(Damage damage) {
  const Writer& writer = damage.writer;
  if (writer.kernel != nullptr && was_reported(out_of_bounds_cause(writer.kernel))) return;
  if (const auto freed = freed_allocation_at(damage.buffer.address); freed && damage.zone.pattern == Pattern::freed)
    damage.buffer = *freed;
  const Framework* launcher = framework_in(calling_file(writer.stack));
  Finding finding = explain_damage(damage, launcher != nullptr ? launcher->name : "",
                                   was_reported(bad_argument_cause(site_of(writer.stack))));
  finding.cause = text("{} {} {}", info(finding.rule).id, site_of(writer.stack), site_of(damage.buffer.allocated_at));
  publish(finding);
}

}  // namespace

void report_damage(std::vector<Damage> found) {
  std::erase_if(found, [](const Damage& each) {
    return stays_in_frameworks_slack(each.buffer, each.first, each.last + 1, each.writer.stack);
  });
  // What follows one launch is together. Within it, the likeliest origin goes first.
  for (auto first = found.begin(); first != found.end();) {
    const auto last =
        std::find_if(first, found.end(), [&](const Damage& each) { return each.writer.stack != first->writer.stack; });
    std::ranges::sort(first, last, {},
                      [](const Damage& each) { return std::pair(comes_from_outside(each), each.first); });
    first = last;
  }
  for (const Damage& damage : found) {
    if (Locked<Spills>()->take_as_consequence(damage, current_sequence())) {
      count_skipped("damaged zones lay in the path of an overrun that is reported");
    } else {
      report_one(damage);
    }
  }
}

}  // namespace cudaguard
