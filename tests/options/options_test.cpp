#include "options/options.h"

#include "harness/process.h"

namespace harness {
namespace {

cudaguard::Settings read(std::vector<const char*> variables) {
  variables.push_back(nullptr);
  return cudaguard::read_settings(variables.data());
}

TEST(Options, CaseSpacesAndLineEndsDoNotMatter) {
  const auto [options, complaints] =
      read({"CUDAGUARD= Off\r", "CUDAGUARD_MODE=LIGHT ", "CUDAGUARD_ON_ERROR=\tAbort\r\n", "CUDAGUARD_CUPTI=1",
            "CUDAGUARD_HANG_SECONDS= 2.5s", "CUDAGUARD_LOG= "});
  EXPECT_THAT(complaints, testing::IsEmpty());
  EXPECT_FALSE(options.enabled);
  EXPECT_EQ(options.mode, cudaguard::Mode::light);
  EXPECT_EQ(options.on_error, cudaguard::OnError::abort);
  EXPECT_EQ(options.cupti, cudaguard::CuptiUse::on);
  EXPECT_EQ(options.hang_seconds, 2.5);
  EXPECT_EQ(options.log, "");
}

TEST(Options, ANumberOutOfRangeKeepsTheDefault) {
  for (const char* value : {"-1", "nan", "1e9", "2,5", "soon"}) {
    const std::string variable = std::string("CUDAGUARD_HANG_SECONDS=") + value;
    const auto [options, complaints] = read({variable.c_str()});
    EXPECT_EQ(options.hang_seconds, 0) << value;
    EXPECT_EQ(complaints.size(), 1) << value;
  }
}

TEST(Options, OnlyANearMissOfAVariableIsAMisspelling) {
  const auto complaints = read({"CUDAGUARD_ONERROR=abort", "CUDAGUARD_INSTALL_PREFIX=/opt"}).complaints;
  ASSERT_EQ(complaints.size(), 1);
  EXPECT_EQ(complaints[0].message, "CUDAGUARD_ONERROR is ignored; did you mean CUDAGUARD_ON_ERROR?");
}

TEST(Options, ABadVariableGivesOneWarningAndTheDefault) {
  const Outcome outcome = run_harmlessly({program("scenarios"), "polling"}, {{"CUDAGUARD_ON_ERROR", "explode"}});
  EXPECT_EQ(outcome.err,
            "cudaguard: warning: CUDAGUARD_ON_ERROR is \"explode\", but must be continue, abort or trap; using the "
            "default, continue\n");
}

TEST(Options, TurnTheGuardOffOrChooseItsProcesses) {
  const auto reports = [](const Environment& environment) {
    return run_harmlessly({program("scenarios"), "no_blocks"}, environment).rules().size();
  };
  EXPECT_EQ(reports({{"CUDAGUARD", "0"}}), 0);
  EXPECT_EQ(reports({{"CUDAGUARD", "1"}}), 1);
  EXPECT_EQ(reports({{"CUDAGUARD_ONLY", "caffe"}}), 0);
  EXPECT_EQ(reports({{"CUDAGUARD_ONLY", "caffe, Scenarios"}}), 1);
  EXPECT_EQ(reports({{"CUDAGUARD_ONLY", "scen* no_b"}}), 1);
}

TEST(Options, AreAllInTheManual) {
  const std::string manual = contents(source("docs/usage.md"));
  for (const cudaguard::OptionRow& row : cudaguard::option_rows()) {
    EXPECT_THAT(manual, HasSubstr(std::string("| `") + row.variable + "` | `" + row.flag + "` |"));
  }
}

}  // namespace
}  // namespace harness
