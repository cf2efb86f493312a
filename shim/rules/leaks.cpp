#include "rules/leaks.h"

#include "rules/wording.h"

namespace cudaguard {

std::optional<Finding> check_leaks(const std::vector<Holding>& sites) {
  constexpr size_t kMostSites = 10;
  if (sites.empty()) return std::nullopt;
  const SiteUsage all = total_usage({sites.begin(), sites.end()});
  Finding finding(Rule::memory_leak, "{} in {} {} never freed", bytes_text(all.bytes), counted(all.count, "allocation"),
                  all.count == 1 ? "was" : "were");
  for (size_t index = 0; index < std::min(kMostSites, sites.size()); index++) add_site(finding, "leaked", sites[index]);
  if (sites.size() > kMostSites) finding.note("and more from {}", counted(sites.size() - kMostSites, "smaller site"));
  finding.value("held_bytes", all.bytes).cause = "leaks";
  return finding.help(
      "free each allocation when its last use is over; a site with many allocations grows as the program runs");
}

}  // namespace cudaguard
