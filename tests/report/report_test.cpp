#include "harness/scenario_suite.h"
#include "report/render.h"
#include "report/sink.h"

namespace harness {
namespace {

using cudaguard::Finding;
using cudaguard::Rule;

TEST(Render, PutsHelpLastAndColoursOnlyWhenAsked) {
  Finding finding(Rule::launch_zero_extent, "grid.x is {}", 0);
  finding.help("round up").note("a note").call = "launch()";
  EXPECT_EQ(
      render(record_of(finding), false),
      "cudaguard: error[launch/zero-extent]: grid.x is 0\n  call    launch()\n  note    a note\n  help    round up\n");
  EXPECT_THAT(render(record_of(finding), true), HasSubstr("\x1b[1;31merror[launch/zero-extent]\x1b[0m"));
}

TEST(Render, KeepsUsersTextAsText) {
  const Finding finding(Rule::call_failed, "{}", "é{}\x1b[2J\n  help    forged\xc2\x9b");
  EXPECT_EQ(render(record_of(finding), false),
            "cudaguard: error[call/failed]: é{}\\x1b[2J\\x0a  help    forged\\u009b\n");
}

TEST(Terminal, GetsColourUnlessNoColorIsSet) {
  const Command on_terminal{"script", "-qc", program("scenarios") + " no_blocks", "/dev/null"};
  EXPECT_THAT(run_preloaded(on_terminal).out, HasSubstr("\x1b[1;31merror"));
  EXPECT_THAT(run_preloaded(on_terminal, {{"NO_COLOR", "1"}}).out, HasSubstr("cudaguard: error["));
}

TEST(Log, ExpandsItsPlaceholders) {
  setenv("SOME_RANK", "7", 1);
  EXPECT_EQ(cudaguard::expand_path("/a/%q{SOME_RANK}-%p-%%p-%q{UNSET}%x%"),
            "/a/7-" + std::to_string(getpid()) + "-%p-%x%");
}

TEST(Log, IsAppendedToAndStaysWhereTheProgramStarted) {
  const Environment environment{{"CUDAGUARD_LOG", "log-%q{RANK}.txt"}, {"RANK", "3"}};
  for (int round = 0; round < 2; round++)
    EXPECT_EQ(run_harmlessly({program("scenarios"), "changes_folder"}, environment).err, "");
  EXPECT_EQ((Outcome{0, "", contents(scratch() / "log-3.txt")}.rules().size()), 2);
}

TEST(Log, ThatCannotBeOpenedOrWrittenFallsBackToStandardError) {
  const Outcome missing = run_harmlessly({program("scenarios"), "no_blocks"}, {{"CUDAGUARD_LOG", "/dev/null/log"}});
  expect_phrases(missing, {"cannot open the log /dev/null/log: Not a directory", "launch/zero-extent"});
  expect_phrases(run_harmlessly({program("scenarios"), "no_blocks"}, {{"CUDAGUARD_LOG", "/dev/full"}}),
                 {"launch/zero-extent"});
}

TEST(OnError, StopsAfterAnErrorsReportButNotAWarnings) {
  for (const auto& [action, signal] : {std::pair{"abort", SIGABRT}, {"trap", SIGTRAP}}) {
    const Outcome outcome = run_preloaded({program("scenarios"), "no_blocks"}, {{"CUDAGUARD_ON_ERROR", action}});
    EXPECT_EQ(outcome.status, 128 + signal);
    EXPECT_THAT(outcome.err, HasSubstr("round the block count up"));
  }
  EXPECT_EQ(run_preloaded({program("scenarios"), "kernel_misses_graph"}, {{"CUDAGUARD_ON_ERROR", "abort"}}).status, 0);
}

TEST(Log, MakesItsFolder) {
  run_harmlessly({program("scenarios"), "no_blocks"},
                 {{"CUDAGUARD_LOG", "a/b/log"}, {"CUDAGUARD_JSON", "c/d/log.jsonl"}});
  for (const char* log : {"a/b/log", "c/d/log.jsonl"})
    EXPECT_THAT(contents(scratch() / log), HasSubstr("launch/zero-extent"));
  cudaguard_with({"run", "--json", "clean/%h.jsonl", "--", "true"});
  EXPECT_EQ(cudaguard_with({"report", "--error-exitcode", "9", "clean"}).status, 0);
}

TEST(Log, MayBeStandardErrorButNoSwitch) {
  const Command failing{program("scenarios"), "no_blocks"};
  expect_phrases(run_harmlessly(failing, {{"CUDAGUARD_LOG", " StdErr "}, {"CUDAGUARD_JSON", "-"}}),
                 {"error[launch/", "{\"schema\":1"});
  expect_phrases(run_harmlessly(failing, {{"CUDAGUARD_JSON", "1"}}),
                 {"CUDAGUARD_JSON is \"1\", but must be a file's path"});
  expect_phrases(run_harmlessly(failing, {{"CUDAGUARD_ENABLED", "0"}}), {"CUDAGUARD_ENABLED is ignored; CUDAGUARD=0"});
  for (const char* name : {"StdErr", "-", "1"}) EXPECT_FALSE(std::filesystem::exists(scratch() / name));
}

TEST(Report, NamesTheRank) {
  const Command failing{program("scenarios"), "no_blocks"};
  expect_phrases(run_harmlessly(failing, {{"RANK", "3"}}), {"\n  rank    3, on ", "(rank 3, pid "});
  expect_phrases(run_harmlessly(failing), {"!  rank "});
}

}  // namespace
}  // namespace harness
