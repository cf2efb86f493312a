#include "harness/scenario_suite.h"

namespace harness {
namespace {

using testing::ElementsAre;

TEST(Run, ReachesChildrenAndReturnsTheProgramsStatus) {
  const Outcome outcome = cudaguard_with({"run", "--", "sh", "-c", program("scenarios") + " no_blocks; exit 42"});
  EXPECT_EQ(outcome.status, 42);
  EXPECT_THAT(outcome.rules(), ElementsAre("launch/zero-extent"));
}

TEST(Run, LeavesTheProgramsArgumentsAlone) {
  const Command arguments{"printf", "[%s]", "--log", "", "--", "--help", "run", "a b"};
  for (Command words :
       {Command{"run"}, Command{"run", "--"}, Command{"run", "--mode=light", "--"}, Command{"run", "--gpu-core"}}) {
    words.insert(words.end(), arguments.begin(), arguments.end());
    EXPECT_EQ(cudaguard_with(words).out, "[--log][][--][--help][run][a b]");
  }
  EXPECT_EQ(cudaguard_with({"run", "--", "run"}).status, 127);
}

TEST(Run, PassesOnSignals) {
  const std::string script =
      "\"$0\" run -- sh -c 'trap \"exit 9\" TERM; : > ready; while :; do sleep 0.05; done' & "
      "until [ -e ready ]; do sleep 0.05; done; kill $!; wait $!";
  EXPECT_EQ(run({"sh", "-c", script, built("bin/cudaguard")}).status, 9);
  EXPECT_EQ(cudaguard_with({"run", "--", "sh", "-c", "kill -KILL $$"}).status, 128 + SIGKILL);
}

TEST(Run, KeepsAnExistingPreloadAndAddsItselfOnce) {
  const Outcome outcome = cudaguard_with({"run", "--", built("bin/cudaguard"), "run", "--", "printenv", "LD_PRELOAD"},
                                         {{"LD_PRELOAD", "libz.so.1"}});
  EXPECT_EQ(outcome.out, "libz.so.1:" + built("lib/libcudaguard.so\n"));
}

TEST(Run, FlagsOverrideVariables) {
  const Outcome outcome =
      cudaguard_with({"run", "--log", "chosen", "--", program("scenarios"), "no_blocks"}, {{"CUDAGUARD_LOG", "other"}});
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(contents(scratch() / "chosen"), HasSubstr("launch/zero-extent"));
}

TEST(Run, WarnsOfABadVariableOnceForTheWholeTree) {
  const std::string twice = program("scenarios") + " polling; " + program("scenarios") + " polling";
  const Outcome outcome = cudaguard_with({"run", "--", "sh", "-c", twice}, {{"CUDAGUARD_CUPTI", "maybe"}});
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
}

TEST(Run, MistakesAreUsageErrorsThatNameTheCause) {
  const std::vector<std::pair<Command, const char*>> mistakes{
      {{"run", "--lgo", "x", "--", "true"}, "unknown flag --lgo; did you mean --log?"},
      {{"run", "--on_error=abort", "--", "true"}, "did you mean --on-error?"},
      {{"run", "--mode", "fast", "--", "true"}, "--mode is \"fast\", but must be"},
      {{"run", "--log"}, "--log"},
      {{"run", "--"}, "no program given"},
      {{"run"}, "no program given"},
      {{"rnu", "--", "true"}, "did you mean run?"},
      {{"./train"}, "cudaguard run -- ./train"},
      {{}, "no command given"},
  };
  for (const auto& [words, phrase] : mistakes) {
    const Outcome outcome = cudaguard_with(words);
    EXPECT_EQ(outcome.status, 2) << phrase;
    EXPECT_THAT(outcome.err, HasSubstr(phrase));
  }
}

TEST(Run, AProgramThatCannotStartGivesTheShellsStatus) {
  EXPECT_EQ(cudaguard_with({"run", "--", "./missing"}).status, 127);
  EXPECT_EQ(cudaguard_with({"run", "--", "/dev/null"}).status, 126);
}

}  // namespace
}  // namespace harness
