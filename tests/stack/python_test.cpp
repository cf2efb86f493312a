#include "harness/scenario_suite.h"
#include "support/text.h"

namespace harness {
namespace {

// TEST_PYTHONS lists more interpreters, between colons.
std::vector<std::string> interpreters() {
  const std::string list = cudaguard::environment_value("TEST_PYTHONS").value_or("python3");
  const std::vector<std::string_view> paths = cudaguard::split(list, ":");
  return {paths.begin(), paths.end()};
}

TEST(PythonFrames, AreThoseThatPythonSees) {
  NO_THREAD_SANITIZER();
  for (const std::string& python : interpreters()) {
    SCOPED_TRACE(python);
    const Outcome outcome = run_harmlessly({python, built("tests/programs/frames.py")});
    EXPECT_THAT(outcome.rules(), testing::ElementsAre("device/ordinal")) << outcome.err;
    EXPECT_EQ(std::ranges::count(outcome.out, '\n'), 6);
    expect_places_named(outcome);
    expect_phrases(outcome, {"#0 fail ", "#5 <module>", "!#6", "!PyEval"});
  }
}

TEST(PythonFrames, OfAnAutogradThreadShowWhereBackwardWasCalled) {
  NO_THREAD_SANITIZER();
  for (const std::string& python : interpreters()) {
    SCOPED_TRACE(python);
    const Outcome outcome = run_harmlessly({python, built("tests/programs/frames.py")}, {{"BACKWARD", "1"}});
    expect_places_named(outcome);
    expect_phrases(outcome, {"#0 autograd_thread", "#1 train", "where backward was called"});
  }
}

}  // namespace
}  // namespace harness
