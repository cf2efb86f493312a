#include "cli/explain/pages.h"

#include <algorithm>
#include <utility>

#include "cli/explain/errors.h"
#include "cli/explain/framework_messages.h"
#include "cli/explain/layout.h"
#include "gpu/errors.h"
#include "libraries/explain/topics.h"
#include "report/catalogue.h"
#include "rules/hardware.h"
#include "support/text.h"

namespace cudaguard::explain {
namespace {

bool explains(const Advice& advice, const RuleInfo& rule) {
  return std::ranges::any_of(split(advice.rules, " "),
                             [&](std::string_view pattern) { return matches_pattern(pattern, rule.id); });
}

std::vector<std::string> errors_of(const RuleInfo& rule) {
  std::vector<std::string> names;
  for (const Advice& advice : all_advice()) {
    if (explains(advice, rule)) names.emplace_back(advice.name);
  }
  return names;
}

std::string rule_page(const RuleInfo& rule) {
  const std::vector<std::string> errors = errors_of(rule);
  return text("{}[{}]: {}\n", severity_name(rule.severity), rule.id, rule.summary) + labelled("why", rule.why) +
         (errors.empty() ? "" : labelled("seen as", join(errors, ", "))) + labelled("help", rule.fix);
}

std::string error_page(std::string_view name) {
  std::string page = text("{}\n", name);
  const auto errors = cuda_errors();
  if (const auto error = std::ranges::find(errors, name, &CudaError::name); error != errors.end()) {
    page = text("{} ({}): \"{}\"\n", name, error->code, error->message);
    if (const auto driver = error_name(error->code, Api::driver); !driver.empty()) page += labelled("driver", driver);
    if (const int old = old_number_of(*error); old >= 0 && old != error->code)
      page += labelled("was", text("{} before CUDA 10.1", old));
  }
  if (const Advice* advice = advice_on(name)) {
    page += labelled("why", advice->words);
    for (const RuleInfo& rule : kRules) {
      if (explains(*advice, rule)) page += labelled("cause", text("{}: {} {}", rule.id, rule.summary, rule.fix));
    }
    if (advice->rules.empty()) return page;
  }
  return page + labelled("help", "For the cause in your program, with its line: cudaguard run -- PROGRAM");
}

std::string number_page(int64_t number) {
  const CudaError* today = error_numbered(number);
  const CudaError* once = error_once_numbered(number);
  if (once == nullptr || once == today) return today != nullptr ? error_page(today->name) : "";
  if (today == nullptr)
    return text("{} is from before CUDA 10.1, which renumbered the errors.\n\n{}", number, error_page(once->name));
  return text(
      "{} is ambiguous: it is {} from CUDA 10.1 on, and was {} before. The message beside it tells which.\n\n{}\n{}",
      number, today->name, once->name, error_page(today->name), error_page(once->name));
}

std::string xid_page(int64_t number) {
  const HardwareAssessment assessment = assess_hardware({{static_cast<int>(number)}});
  const char* advice = "This does not say whether the program or the hardware is at fault: look for an Xid before it.";
  if (assessment.blame == Blame::software)
    advice = "This usually means a bug in the program. To find the launch: cudaguard run -- PROGRAM";
  if (assessment.blame == Blame::maybe_hardware)
    advice = "This points to the GPU, its firmware or its driver. Reset the GPU, then run: cudaguard doctor --stress";
  if (assessment.blame == Blame::hardware)
    advice = "This points to the hardware. Check the card with: cudaguard doctor --stress";
  return text("{}\n{}", assessment.evidence, labelled("help", advice));
}

}  // namespace

std::string page_on(const Topic& topic) {
  switch (topic.kind) {
    case Topic::Kind::rule: return rule_page(*find_rule(topic.name));
    case Topic::Kind::error: return error_page(topic.name);
    case Topic::Kind::number: return number_page(topic.number);
    case Topic::Kind::library_status: return library_status_page(topic.name);
    case Topic::Kind::loader_message: return loader_message_page(topic);
    case Topic::Kind::framework_message: return framework_message_page(topic);
    default: return xid_page(topic.number);
  }
}

std::string rule_list() {
  std::string lines;
  for (const RuleInfo& rule : kRules)
    lines += text("{:<27}{:<9}{}\n", rule.id, severity_name(rule.severity), rule.summary);
  return lines;
}

std::string rule_manual() {
  std::string page =
      "# Rules\n\n<!-- Written by `cudaguard explain --markdown` from shim/report/catalogue.def. -->\n\n"
      "`cudaguard explain ID` prints any of these rules. Ids never change, so suppressions can name them.\n\n"
      "An **error** is a call that failed, or memory that was corrupted or misread. A **warning** is legal or\n"
      "unproven, but very likely unmeant. A **note** points back to an earlier report. Some errors are\n"
      "[not reported](how-it-works.md#errors-that-are-not-reported).\n";
  std::string_view family;
  for (const RuleInfo& rule : kRules) {
    if (const auto own = split(rule.id, "/").front(); std::exchange(family, own) != own) {
      page += text("\n## {}\n\n| Id | Severity | Reports | Why | Fix |\n|---|---|---|---|---|\n", family);
    }
    page +=
        text("| `{}` | {} | {} | {} | {} |\n", rule.id, severity_name(rule.severity), rule.summary, rule.why, rule.fix);
  }
  return page;
}

}  // namespace cudaguard::explain
