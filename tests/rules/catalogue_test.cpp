#include "report/catalogue.h"

#include "harness/process.h"
#include "support/text.h"

namespace harness {
namespace {

TEST(Catalogue, EveryRuleIsTestedAndDocumented) {
  std::string tests;
  for (const auto& file : std::filesystem::recursive_directory_iterator(source("tests"))) {
    if (file.path().string().ends_with("_test.cpp")) tests += contents(file);
  }
  const std::string manual = contents(source("docs/rules.md"));
  for (const cudaguard::RuleInfo& rule : cudaguard::kRules) {
    EXPECT_TRUE(cudaguard::contains(tests, cudaguard::text("\"{}\"", rule.id))) << rule.id << " has no test";
    const std::string row = cudaguard::text("| `{}` | {} | {} |", rule.id, severity_name(rule.severity), rule.summary);
    EXPECT_TRUE(cudaguard::contains(manual, row)) << "docs/rules.md lacks: " << row;
  }
}

}  // namespace
}  // namespace harness
