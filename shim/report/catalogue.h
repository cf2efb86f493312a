#pragma once

#include <array>
#include <string_view>

namespace cudaguard {

// A note is a follow-up: it points back to an earlier report.
enum class Severity { error, warning, note };

enum class Rule {
#define RULE(enumerator, id, severity, summary) enumerator,
#include "report/catalogue.def"
#undef RULE
};

struct RuleInfo {
  std::string_view id;
  Severity severity;
  std::string_view summary;
};

inline constexpr std::array kRules{
#define RULE(enumerator, id, severity, summary) RuleInfo{id, Severity::severity, summary},
#include "report/catalogue.def"
#undef RULE
};

constexpr const RuleInfo& info(Rule rule) { return kRules.at(static_cast<size_t>(rule)); }

constexpr std::string_view severity_name(Severity severity) {
  if (severity == Severity::error) return "error";
  return severity == Severity::warning ? "warning" : "note";
}

}  // namespace cudaguard
