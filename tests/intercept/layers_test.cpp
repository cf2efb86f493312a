#include <fstream>

#include "harness/process.h"

namespace harness {
namespace {

// Each file includes one other.
std::string problems_in(const std::map<std::string, std::string>& files) {
  std::filesystem::remove_all(scratch() / "tree");
  for (const auto& [path, included] : files) {
    for (const std::string& each : {path, included}) {
      std::filesystem::create_directories((scratch() / "tree" / each).parent_path());
      std::ofstream(scratch() / "tree" / each, std::ios::app)
          << (each == path ? "#include \"" + included + "\"\n" : "");
    }
  }
  const Outcome outcome = run({"python3", source("scripts/check_layers.py"), "tree"});
  EXPECT_EQ(outcome.status == 0, outcome.err.empty());
  return outcome.err;
}

TEST(Layers, AreEnforced) {
  EXPECT_EQ(problems_in({{"state/a.cpp", "rules/b.h"}, {"rules/b.cpp", "gpu/device.h"}}), "");
  EXPECT_THAT(problems_in({{"rules/b.cpp", "state/a.h"}}), HasSubstr("higher layer"));
  EXPECT_THAT(problems_in({{"rules/b.cpp", "gpu/nvml.h"}}), HasSubstr("a rule takes values"));
  EXPECT_EQ(problems_in({{"checks/a/a.cpp", "checks/a/b.h"}, {"checks/a/c.cpp", "instrument/d.h"}}), "");
  EXPECT_THAT(problems_in({{"checks/a/a.cpp", "checks/b/b.h"}}), HasSubstr("private to its folder"));
  EXPECT_THAT(problems_in({{"intercept/a.cpp", "checks/b/b.h"}}), HasSubstr("private to its folder"));
  EXPECT_THAT(problems_in({{"checks/a/rules.cpp", "gpu/nvml.h"}}), HasSubstr("a rule takes values"));
  EXPECT_THAT(problems_in({{"state/a.cpp", "state/b.h"}, {"state/b.cpp", "state/a.h"}}), HasSubstr("each other"));
}

}  // namespace
}  // namespace harness
