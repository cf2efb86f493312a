#include "harness/scenario_suite.h"

#include <algorithm>

namespace harness {
namespace {

Environment environment_of(const Case& tested, Runtime runtime) {
  Environment environment = tested.environment;
  // A deep-bound library gets past the hooks only if it brings its own runtime.
  const Runtime plugins = tested.scenario.starts_with("deep_bound") ? Runtime::linked_in : runtime;
  if (environment.contains("PLUGIN")) environment["PLUGIN"] = program(environment["PLUGIN"], plugins);
  return environment;
}

void expect_higher_modes_to_know_as_much(const Case& tested, Environment environment) {
  constexpr std::array kModes{"light", "trace", "deep", "full"};
  const std::string own = environment.contains("CUDAGUARD_MODE") ? environment["CUDAGUARD_MODE"] : "trace";
  for (const auto* mode = std::ranges::find(kModes, own) + 1; mode < kModes.end(); mode++) {
    SCOPED_TRACE(*mode);
    environment["CUDAGUARD_MODE"] = *mode;
    const Outcome higher = run_preloaded({program("scenarios"), tested.scenario}, environment);
    std::vector<std::string> rules = higher.rules();
    // The access itself is seen before the damage that it did, and is the one report.
    if (std::ranges::count(rules, "access/out-of-bounds") != 0) rules.emplace_back("deep/out-of-bounds");
    const auto has = [&](const std::string& rule) { return std::ranges::count(rules, rule) != 0; };
    EXPECT_TRUE(std::ranges::all_of(tested.rules, has) || std::ranges::any_of(tested.higher_modes_rules, has))
        << higher.err;
    if (tested.checks_places) expect_places_named(higher);
  }
}

}  // namespace

std::map<std::string, std::function<Outcome()>>& triggers() {
  static std::map<std::string, std::function<Outcome()>> by_rule;
  return by_rule;
}

bool add_trigger(const std::string& rule, const std::function<Outcome()>& trigger) {
  return triggers().try_emplace(rule, trigger).second;
}

std::vector<Case> with_triggers(std::vector<Case> cases) {
  for (const Case& tested : cases) {
    for (const std::string& rule : tested.rules) {
      add_trigger(rule, [tested] {
        return run_preloaded({program("scenarios"), tested.scenario}, environment_of(tested, Runtime::shared));
      });
    }
  }
  return cases;
}

std::string case_name(const testing::TestParamInfo<Scenario::ParamType>& info) {
  const auto& [tested, runtime] = info.param;
  return tested.scenario + (tested.variant.empty() ? "" : "_" + tested.variant) +
         (runtime == Runtime::shared ? "_shared" : "_static");
}

void expect_phrases(const Outcome& outcome, const std::vector<std::string>& phrases) {
  for (const std::string& phrase : phrases) {
    if (phrase.starts_with('!')) {
      EXPECT_THAT(outcome.err, Not(HasSubstr(phrase.substr(1))));
    } else {
      EXPECT_THAT(outcome.err, HasSubstr(phrase));
    }
  }
}

TEST_P(Scenario, TriggersItsRulesAndItsNearMissDoesNot) {
  const auto& [tested, runtime] = GetParam();
  const Environment environment = environment_of(tested, runtime);
  for (const auto& [name, value] : environment) {
    if (name.starts_with("SIM_") && on_gpu()) GTEST_SKIP() << "needs the simulator";
  }
  if (tested.scenario.starts_with("deep_bound")) {
    UNSANITIZED_ONLY();
  }

  const Outcome wrong = run_harmlessly({program("scenarios", runtime), tested.scenario}, environment);
  EXPECT_EQ(wrong.rules(), tested.rules) << wrong.err;
  expect_phrases(wrong, tested.phrases);
  if (tested.rules.empty()) {
    EXPECT_EQ(wrong.err, "");
    return;
  }
  EXPECT_THAT(wrong.err, HasSubstr("\n  help "));
  if (tested.checks_places) expect_places_named(wrong);
  if (tested.holds_in_deep_mode()) {
    Environment deep = environment;
    deep["CUDAGUARD_MODE"] = "deep";
    const Outcome padded = run_preloaded({program("scenarios", runtime), tested.scenario}, deep);
    EXPECT_EQ(padded.out, wrong.out);
    EXPECT_EQ(padded.rules(), tested.rules) << padded.err;
    expect_phrases(padded, tested.phrases);
  }

  if (runtime == Runtime::shared) expect_higher_modes_to_know_as_much(tested, environment);

  const Outcome near = run_preloaded({program("scenarios", runtime), tested.scenario, "near"}, environment);
  EXPECT_EQ(near.rules(), tested.near_miss_rules) << near.err;
  if (tested.near_miss_rules.empty()) {
    EXPECT_EQ(near.err, "");
  }
}

}  // namespace harness
