// Each case is checked with both runtimes: it triggers its rules and no others, and its near miss does not.
#pragma once

#include <functional>

#include "harness/process.h"

namespace harness {

struct Case {
  std::string scenario;
  std::vector<std::string> rules;
  std::vector<std::string> phrases{};  // one that starts with '!' must be missing
  Environment environment{};           // a SIM_ variable keeps the case off the real GPU
  std::string variant{};
  std::vector<std::string> near_miss_rules{};
  bool checks_places = true;
  // If a higher mode makes the bug vanish, it reports that bug under these.
  std::vector<std::string> higher_modes_rules{};

  // Red zones and the quarantine must not change how a memory call fails.
  [[nodiscard]] bool holds_in_deep_mode() const { return rules.at(0).starts_with("memory/"); }
};

class Scenario : public testing::TestWithParam<std::tuple<Case, Runtime>> {};

// For each rule, a run that should report it. The catalogue's test makes every one.
std::map<std::string, std::function<Outcome()>>& triggers();
bool add_trigger(const std::string& rule, const std::function<Outcome()>& trigger);
std::vector<Case> with_triggers(std::vector<Case> cases);

std::string case_name(const testing::TestParamInfo<Scenario::ParamType>& info);
void expect_phrases(const Outcome& outcome, const std::vector<std::string>& phrases);

}  // namespace harness

#define SCENARIO_CASES(family, ...)                                                                                \
  const auto kCasesOf##family = harness::with_triggers({__VA_ARGS__});                                             \
  INSTANTIATE_TEST_SUITE_P(                                                                                        \
      family, Scenario,                                                                                            \
      testing::Combine(testing::ValuesIn(kCasesOf##family), testing::Values(Runtime::shared, Runtime::linked_in)), \
      harness::case_name)
