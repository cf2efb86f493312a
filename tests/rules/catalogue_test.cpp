#include "report/catalogue.h"

#include "harness/process.h"
#include "support/text.h"

namespace harness {
namespace {

TEST(Catalogue, EveryRuleIsTestedAndExplained) {
  std::string tests;
  for (const auto& file : std::filesystem::recursive_directory_iterator(source("tests"))) {
    if (file.path().string().ends_with("_test.cpp")) tests += contents(file);
  }
  for (const cudaguard::RuleInfo& rule : cudaguard::kRules) {
    EXPECT_TRUE(cudaguard::contains(tests, cudaguard::text("\"{}\"", rule.id))) << rule.id << " has no test";
    EXPECT_THAT(cudaguard_with({"explain", std::string(rule.id)}).out,
                testing::ContainsRegex("\n  why +[^ \n].*\n  help +[^ \n]"));
  }
}

TEST(Catalogue, IsWhatTheManualHas) {
  EXPECT_TRUE(cudaguard_with({"explain", "--markdown"}).out == contents(source("docs/rules.md")))
      << "run: build/bin/cudaguard explain --markdown >docs/rules.md";
}

}  // namespace
}  // namespace harness
