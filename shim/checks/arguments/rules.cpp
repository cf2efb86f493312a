#include "checks/arguments/rules.h"

#include "rules/wording.h"

namespace cudaguard {

Finding bad_argument(const Work& launch, const Clue& clue) {
  Finding finding(Rule::deep_bad_argument, "{} is given a pointer that it cannot use: {}",
                  kernel_text(launch.kernel->symbol), clue.fact);
  name_kernel(finding, launch.kernel->symbol);
  if (clue.allocation) add_history(finding, *clue.allocation);
  finding.at = launch.stack;

  return finding.help("{}", clue.help);
}

}  // namespace cudaguard
