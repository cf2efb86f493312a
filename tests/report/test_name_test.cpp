#include <fstream>

#include "harness/findings.h"

namespace harness {
namespace {

using testing::ElementsAre;

Outcome run_suite(const Command& suite, const Environment& environment = {}) {
  EXPECT_EQ(run(suite, environment).status, 0);
  Command command{"run", "--error-exitcode", "9", "--json", "log.jsonl", "--"};
  command.insert(command.end(), suite.begin(), suite.end());
  Outcome outcome = cudaguard_with(command, environment);
  EXPECT_EQ(outcome.status, 9) << outcome.err;
  return outcome;
}

TEST(TestName, ComesFromGoogleTest) {
  EXPECT_THAT(run_suite({built("tests/programs/swallowing_suite")}).err, HasSubstr("\n    in Devices.Swallows\n"));
  EXPECT_THAT(field_of_each("test"), ElementsAre("Devices.Swallows"));
}

TEST(TestName, ComesFromPytestForEachTestThatMeetsTheSameError) {
  NO_THREAD_SANITIZER();
  SIMULATOR_ONLY();
  std::filesystem::copy(source("tests/programs/swallowing_suite.py"), scratch() / "test_suite.py");
  const Outcome outcome = run_suite({"pytest-3", "-q"}, {{"PLUGIN", program("libplugin.so")}});
  EXPECT_THAT(outcome.rules(), ElementsAre("launch/block-limit")) << "pytest drops a passing test's output";
  EXPECT_THAT(field_of_each("test"),
              ElementsAre("test_suite.py::test_launch[2048]", "test_suite.py::test_launch[4096]"));
}

TEST(TestName, ComesFromCTest) {
  SIMULATOR_ONLY();
  std::ofstream(scratch() / "CTestTestfile.cmake")
      << "add_test(fine " << program("scenarios") << " no_blocks near)\n"
      << "add_test(empty_batch " << program("scenarios") << " no_blocks)\n";
  run_suite({"ctest", "-j2"});
  EXPECT_THAT(field_of_each("test"), ElementsAre("empty_batch"));
}

}  // namespace
}  // namespace harness
