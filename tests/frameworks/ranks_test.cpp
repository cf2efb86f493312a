// Needs a GPU, and PyTorch and Transformers in python3.
#include "harness/findings.h"
#include "harness/scenario_suite.h"

namespace harness {
namespace {

struct TorchJob {
  std::string name;
  std::string verdict;               // of `status`; empty for none
  std::vector<std::string> rules{};  // that the ranks themselves report
  std::vector<std::string> phrases{};
};

class UnderTorchrun : public testing::TestWithParam<TorchJob> {};

INSTANTIATE_TEST_SUITE_P(
    Frameworks, UnderTorchrun,
    testing::Values(TorchJob{"skipped", "mismatch", {"ranks/mismatch"}, {"call it on every rank"}},
                    TorchJob{"unequal",
                             "mismatch",
                             {"ranks/mismatch"},
                             {"rank 2 calls all_gather of 500 float32 elements", "pad the tensor"}},
                    TorchJob{"replayed", "mismatch", {"ranks/mismatch"}, {"collective 5: rank 2 calls", "in a graph"}},
                    TorchJob{"killed", "absent"},
                    TorchJob{"loader", "absent", {"fault/hang"}, {"rank 2 never arrived", "busy outside CUDA"}},
                    TorchJob{"healthy", ""}),
    [](const auto& info) { return info.param.name; });

TEST_P(UnderTorchrun, GetsTheRightVerdict) {
  GPU_ONLY();
  const TorchJob& job = GetParam();
  const Outcome outcome = run_preloaded(
      {"torchrun", "--standalone", "--nproc-per-node", "4", source("tests/frameworks/ranks.py"), job.name},
      {{"CUDAGUARD_RECORD", "kept"}});
  expect_phrases(outcome, job.phrases);
  // The survivors of a killed rank may get an error from NCCL.
  if (job.name != "killed") {
    EXPECT_EQ(outcome.rules(), job.rules) << outcome.err;
  }
  const Json verdict = Json::parse(cudaguard_with({"status", "--json", "kept"}).out).at("verdict");
  EXPECT_EQ(verdict.is_null() ? "" : verdict["kind"], job.verdict);
  if (job.verdict == "absent") {
    EXPECT_EQ(verdict["ranks"], Json{2});
  }
}

TEST(Frameworks, FullModeKnowsWhatACollectiveWrites) {
  GPU_ONLY();
  const auto rules_of = [](const char* job) {
    return run_preloaded(
               {"torchrun", "--standalone", "--nproc-per-node", "2", source("tests/frameworks/ranks.py"), job},
               {{"CUDAGUARD_MODE", "full"}})
        .rules();
  };
  EXPECT_THAT(rules_of("unawaited"), testing::Contains("race/unordered"));
  EXPECT_THAT(rules_of("healthy"), testing::IsEmpty());
}

}  // namespace
}  // namespace harness
