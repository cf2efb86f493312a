// --error-exitcode and --fail-on, which `run` and `report` share.
#pragma once

#include "cli/commands.h"
#include "report/catalogue.h"
#include "support/text.h"

namespace cudaguard::cli {

class FailurePolicy {
 public:
  void add_options(CLI::App& app) {
    app.add_option("--error-exitcode", status_, "exit with this status, from 1 to 255, if there was an error finding")
        ->type_name("N")
        ->transform(cleaned)
        ->check(CLI::Range(0, 255).description(""))
        ->take_last();
    app.add_option("--fail-on", level_, "error or warning: the mildest finding that fails; alone, it means status 1")
        ->type_name("LEVEL")
        ->transform(cleaned)
        ->check(CLI::IsMember({"error", "warning"}).description(""))
        ->take_last();
  }

  [[nodiscard]] int status() const { return status_.value_or(level_.empty() ? 0 : 1); }

  [[nodiscard]] bool fails(Severity severity) const {
    return status() != 0 && (severity == Severity::error || (severity == Severity::warning && level_ == "warning"));
  }

  [[nodiscard]] bool fails_on_warnings() const { return level_ == "warning"; }

  static std::string cleaned(const std::string& typed) { return lower_case(trim(typed)); }

 private:
  std::optional<int> status_;
  std::string level_;
};

}  // namespace cudaguard::cli
