#pragma once

#include <array>
#include <string_view>

namespace cudaguard {

// A note is a follow-up: it points back to an earlier report.
enum class Severity { error, warning, note };

enum class Rule {
#define RULE(enumerator, ...) enumerator,
#include "report/catalogue.def"
#undef RULE
};

struct RuleInfo {
  std::string_view id;
  Severity severity;
  std::string_view summary;
  std::string_view why;
  std::string_view fix;
};

inline constexpr std::array kRules{
#define RULE(enumerator, id, severity, ...) RuleInfo{id, Severity::severity, __VA_ARGS__},
#include "report/catalogue.def"
#undef RULE
};

constexpr const RuleInfo& info(Rule rule) { return kRules.at(static_cast<size_t>(rule)); }

// Null for an id that only a later release has.
constexpr const RuleInfo* find_rule(std::string_view id) {
  for (const RuleInfo& rule : kRules) {
    if (rule.id == id) return &rule;
  }
  return nullptr;
}

constexpr std::string_view severity_name(Severity severity) {
  if (severity == Severity::error) return "error";
  return severity == Severity::warning ? "warning" : "note";
}

}  // namespace cudaguard
