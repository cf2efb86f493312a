#include "harness/scenario_suite.h"

namespace harness {
namespace {

using testing::ElementsAre;

TEST(Host, WithoutCudaSeesNoSymbolThreadFileOrOutputOfOurs) {
  const Environment environment{{"LD_LIBRARY_PATH", ""},
                                {"CUDAGUARD_LOG", "log"},
                                {"CUDAGUARD_MODE", "nonsense"},
                                {"CUDAGUARD_HANG_SECONDS", "1"}};
  const Outcome outcome = run_harmlessly({built("tests/programs/no_cuda")}, environment);
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, HasSubstr("cudaMalloc: found 0, error 1"));
  EXPECT_THAT(outcome.out, HasSubstr("libnvidia-ml.so.1: 1"));
  EXPECT_FALSE(std::filesystem::exists(scratch() / "log"));
}

TEST(Host, NeverSeesTheHelperProcess) {
  const Outcome outcome = run_harmlessly({program("scenarios"), "watches_its_children"});
  EXPECT_THAT(outcome.out, HasSubstr("result 0\nresult -1\n"));
  expect_places_named(outcome);
}

TEST(Host, KeepsItsErrno) {
  EXPECT_THAT(run_harmlessly({program("scenarios"), "keeps_its_errno"}).rules(), ElementsAre("launch/zero-extent"));
}

TEST(Host, SurvivesAClosedPipeOnStandardError) {
  EXPECT_EQ(run_harmlessly({program("scenarios"), "closed_pipe_on_stderr"}).status, 0);
}

TEST(Host, ThatAbortsHasItsReportAlready) {
  const Outcome outcome = run_harmlessly({program("scenarios", Runtime::linked_in), "aborts_at_once"});
  EXPECT_EQ(outcome.status, 128 + SIGABRT);
  expect_places_named(outcome);
}

TEST(Host, MayCallFromAnExitingThread) {
  const Outcome outcome = run_harmlessly({program("scenarios"), "fails_in_destructor"});
  EXPECT_THAT(outcome.rules(), ElementsAre("memory/interior-free"));
  expect_places_named(outcome);
}

TEST(Host, WithManyThreadsGetsOneReport) {
  const Outcome outcome = run_harmlessly({program("scenarios"), "many_threads_fail_alike"});
  EXPECT_THAT(outcome.rules(), ElementsAre("launch/zero-extent"));
  EXPECT_THAT(outcome.err, HasSubstr(", 16 times"));
}

TEST(Host, MayHaveAMovedCopyOfBinAndLib) {
  const std::filesystem::path moved = scratch() / "with space";
  std::filesystem::create_directory(moved);
  for (const char* folder : {"bin", "lib"})
    std::filesystem::copy(built(folder), moved / folder, std::filesystem::copy_options::recursive);
  const Outcome outcome = run({moved / "bin/cudaguard", "run", "--", program("scenarios"), "no_blocks"});
  EXPECT_THAT(outcome.rules(), ElementsAre("launch/zero-extent")) << outcome.err;
  expect_places_named(outcome);

  std::filesystem::remove_all(moved / "lib/cudaguard");
  expect_phrases(run({moved / "bin/cudaguard", "run", "--", program("scenarios"), "no_blocks"}),
                 {"`idle` did not run", "scenarios+0x"});
}

}  // namespace
}  // namespace harness
