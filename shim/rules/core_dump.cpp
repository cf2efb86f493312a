#include "rules/core_dump.h"

#include <algorithm>
#include <functional>

namespace cudaguard {
namespace {

// The bytes between parameters are undefined, and either copy may have been cut short.
bool has_parameters(const Work& launch, std::string_view dumped) {
  const size_t known = std::min(launch.arguments.size(), dumped.size());
  return std::ranges::all_of(launch.kernel->parameters, [&](const Parameter& parameter) {
    if (parameter.offset >= known) return true;
    const size_t size = std::min(parameter.size, known - parameter.offset);
    return dumped.substr(parameter.offset, size) == std::string_view(launch.arguments).substr(parameter.offset, size);
  });
}

bool could_be(const Candidate& candidate, const DumpedLaunch& dumped) {
  const Work& launch = candidate.launch;
  if (launch.kernel == nullptr || !candidate.arguments_are_current) return true;
  return launch.shape.grid == dumped.grid && launch.shape.block == dumped.block &&
         has_parameters(launch, dumped.parameters);
}

}  // namespace

void keep_launches_in_dump(std::vector<Candidate>& candidates, const CoreDump& core) {
  if (core.kernel_symbol.empty()) return;
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return candidate.launch.kernel != nullptr && candidate.symbol() != core.kernel_symbol;
  });
  if (!core.launch) return;
  // If none fits, the dump has a layout or a kind of launch that is not known here, and it rules out nothing.
  const auto fits = [&](const Candidate& candidate) { return could_be(candidate, *core.launch); };
  if (std::ranges::any_of(candidates, fits)) std::erase_if(candidates, std::not_fn(fits));
}

void add_core_dump(Finding& finding, const CoreDump& core, size_t launches, bool is_users_kernel) {
  const std::string who = core.thread.empty() ? "" : text(" in block {}, thread {}", core.block, core.thread);
  finding.detail("core",
                 text("{}{}{}", core.exception, who, core.source_line.empty() ? "" : ", at " + core.source_line));
  if (launches > 1 && !core.launch) {
    finding.note(
        "the block had ended before the GPU stopped, so the dump fits any of {} launches: the arguments that are "
        "shown may be another one's",
        launches);
  }
  if (core.source_line.empty() && is_users_kernel)
    finding.help("build with -lineinfo to get the line inside the kernel");
}

}  // namespace cudaguard
