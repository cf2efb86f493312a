// Needs a GPU, and PyTorch, Transformers, CuPy and JAX in python3.
#include "harness/scenario_suite.h"
#include "support/text.h"

namespace harness {
namespace {

struct Bug {
  std::string name;
  std::string lead;  // in the first three lines, as the place is
  std::vector<std::string> phrases{};
};

class InUsersTerms : public testing::TestWithParam<Bug> {};

INSTANTIATE_TEST_SUITE_P(
    Frameworks, InUsersTerms,
    testing::Values(Bug{"added_token", "`embedding` failed", {"float32[1000, 256]"}},
                    Bug{"wrong_label", "`cross_entropy_loss` failed"},
                    Bug{"compiled_token", "the compiled `embedding` failed", {"!<string>"}},
                    Bug{"compiled_choice", "the compiled `gather`", {"!one of"}},
                    Bug{"refilled_index", "the backward of `gather` (GatherBackward0)"},
                    Bug{"refilled_label", "the backward of `nll_loss`"},
                    Bug{"kept_graphs", "autograd keeps the graphs", {"no_grad", "!expandable_segments"}},
                    Bug{"kept_outputs", "keeps growing", {"!autograd keeps", "!expandable_segments"}},
                    Bug{"long_batch", "out of GPU memory", {"!in each step"}},
                    Bug{"growing_tensor", "grows by 16 MiB in each step"},
                    Bug{"broadcast", "one float32[1048576, 1048576] tensor is too large"},
                    Bug{"fragments", "in pieces that are too small", {"expandable_segments"}},
                    Bug{"cupy_limit", "keeps growing", {"its pool has reached the limit"}}),
    [](const auto& info) { return info.param.name; });

TEST_P(InUsersTerms, LeadsWithTheOperatorAndTheLine) {
  GPU_ONLY();
  const Outcome outcome = run_preloaded({"python3", source("tests/frameworks/terms.py"), GetParam().name});
  ASSERT_EQ(outcome.rules().size(), 1) << outcome.err;
  const auto lines = cudaguard::split(std::string_view(outcome.err).substr(outcome.err.find("cudaguard: error")), "\n");
  const std::string lead = cudaguard::join({lines.begin(), lines.begin() + 3}, "\n");
  EXPECT_THAT(lead, HasSubstr(GetParam().lead));
  EXPECT_THAT(lead, HasSubstr(cudaguard::text("{} ", cudaguard::split(outcome.out, "\n").at(0).substr(5))));
  Outcome report = outcome;
  report.err.erase(0, report.err.find("cudaguard: error"));
  report.err.erase(std::min(report.err.size(), report.err.find("Traceback")));
  expect_phrases(report, GetParam().phrases);
}

TEST(Frameworks, JaxsFullPoolIsExplained) {
  GPU_ONLY();
  const Outcome outcome = run_preloaded({"python3", source("tests/frameworks/terms.py"), "jax_limit"});
  expect_phrases(outcome, {"JAX asked for 268435456 bytes", "its pool has reached the limit that it was given, at",
                           "MEM_FRACTION"});
  expect_places_named(outcome);
}

}  // namespace
}  // namespace harness
