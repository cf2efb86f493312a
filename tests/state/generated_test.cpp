// Seeded correct programs, in every mode. TEST_PROGRAMS says how many.
#include "harness/process.h"
#include "support/text.h"

namespace harness {
namespace {

constexpr int kShards = 10;

class GeneratedPrograms : public testing::TestWithParam<int> {};

INSTANTIATE_TEST_SUITE_P(Harmless, GeneratedPrograms, testing::Range(0, kShards));

void expect_no_harm(const std::string& seeds, Runtime runtime) {
  const Command command{program("scenarios", runtime), "generated"};
  const Outcome bare = run(command, {{"SEEDS", seeds}});
  ASSERT_THAT(bare.out, testing::MatchesRegex("(checksum [0-9]+\n)+")) << seeds << bare.err;
  for (const char* mode : {"light", "trace", "deep", "full"}) {
    SCOPED_TRACE(cudaguard::text("SEEDS='{}' in {} mode", seeds, mode));
    const Outcome guarded = run_preloaded(command, {{"SEEDS", seeds}, {"CUDAGUARD_MODE", mode}});
    EXPECT_EQ(guarded.status, 0);
    EXPECT_EQ(guarded.out, bare.out);
    EXPECT_EQ(guarded.err, "");
  }
}

TEST_P(GeneratedPrograms, RunAsTheyDoBareAndHearNothing) {
  const int programs = std::stoi(cudaguard::environment_value("TEST_PROGRAMS").value_or("100"));
  // Starting CUDA on a real GPU takes longer than a program does.
  const int in_one_process = on_gpu() ? 25 : 1;
  for (int seed = GetParam(); seed < programs;) {
    std::string seeds;
    for (int count = 0; count < in_one_process && seed < programs; count++, seed += kShards)
      seeds += std::to_string(seed) + " ";
    expect_no_harm(seeds, GetParam() % 2 == 0 ? Runtime::shared : Runtime::linked_in);
  }
}

}  // namespace
}  // namespace harness
