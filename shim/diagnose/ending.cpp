#include "diagnose/ending.h"

#include "diagnose/postponed.h"
#include "diagnose/shortage.h"
#include "libraries/calls/failures.h"
#include "options/options.h"
#include "options/settings_text.h"
#include "report/reporter.h"
#include "report/sink.h"
#include "state/ending.h"
#include "state/own_faults.h"
#include "state/skipped.h"

namespace cudaguard {

void report_ending(bool failed, bool used_cuda) {
  report_postponed_at_exit(failed);
  if (failed) report_postponed_library_failures();
  if (const auto leaks = options().leaks ? find_leaks() : std::nullopt) report(*leaks);
  report_summary(used_cuda);
  if (!used_cuda) return;
  std::string notes;
  for (const auto& [what, count] : skipped_checks()) {
    if (has_printed_a_report()) notes += text("cudaguard: not checked: {} ({})\n", what, count);
  }
  if (const OwnFaults faults = own_faults(); faults.count != 0 && (failed || has_printed_a_report())) {
    notes += text("cudaguard: not checked: calls met a fault inside cudaguard itself, the first {} ({})\n",
                  printable(faults.first), faults.count);
  }
  if (failed && fresh_memory_was_read) {
    notes += text(
        "cudaguard: the program failed after it read fresh GPU memory, which this mode fills with NaN. If it passes "
        "with {}, that read is the cause\n",
        setting_text("--fill", "off"));
  }
  if (!notes.empty()) Sink().write(notes);
}

}  // namespace cudaguard
