#include "checks/targets/rules.h"

#include <algorithm>

#include "gpu/models.h"
#include "rules/wording.h"

namespace cudaguard {

std::optional<Finding> check_target_launch(const std::string& kernel_symbol, const LaunchShape& shape,
                                           const KernelLimits& limits, int target) {
  // Registers and residency depend on the other GPU's machine code and size, which are not known here.
  KernelLimits portable = limits;
  portable.max_threads = portable.largest_cluster = UINT32_MAX;
  portable.blocks_per_multiprocessor = 0;
  portable.max_dynamic_shared = UINT32_MAX;
  const Device model = model_of(target);
  std::optional<Finding> finding = check_launch({kernel_symbol, shape, model, portable, LaunchKind::on_target});
  if (!finding) return std::nullopt;
  finding->value("target", text("sm_{}", target)).value("would_break", std::string(info(finding->rule).id));
  finding->rule = Rule::target_launch;
  finding->variant = std::to_string(target);
  return finding->note("it works on the GPU at hand; CUDAGUARD_TARGET asked for this check");
}

std::optional<Finding> check_target_code(const CodeMismatch& module, const std::vector<int>& targets) {
  std::vector<int> missing;
  std::vector<std::string> names;
  for (const int target : targets) {
    if (std::ranges::any_of(module.contents, [&](const Code& code) { return runs_on(code, target); })) continue;
    missing.push_back(target);
    names.push_back(text("sm_{}", target));
  }
  if (missing.empty() || module.contents.empty()) return std::nullopt;
  Finding finding(Rule::target_no_code, "{} would not run on {}: its module in {} has only {}",
                  kernel_text(module.kernel_symbol), join(names, ", "), base_name(module.file),
                  contents_text(module.contents));
  name_kernel(finding, module.kernel_symbol);
  finding.detail("file", module.file).value("target", join(names, ",")).value("file", module.file);
  for (const int target : missing) finding.help("{}", rebuild_advice(target, module.has_pytorch));
  finding.cause = text("code for {} in {}", join(names, ","), module.file);
  return finding.help("list all of the file's kernels that lack it with: cudaguard inspect --gpu {} {}",
                      join(names, ","), module.file);
}

}  // namespace cudaguard
