#include <fstream>
#include <random>

#include "harness/findings.h"
#include "support/json.h"

namespace harness {
namespace {

using testing::AllOf;
using testing::ContainsRegex;

Json finding(const char* rule, int rank, double time, int line = 10) {
  return {{"schema", 1},
          {"rule", rule},
          {"severity", "error"},
          {"message", "it failed"},
          {"time", 1.7e9 + time},
          {"host", "node" + std::to_string(rank / 8)},
          {"pid", 100 + rank},
          {"rank", rank},
          {"gpu_uuid", "GPU-" + std::to_string(rank)},
          {"stack_label", "at"},
          {"stack", Json::array({{{"function", "step"}, {"file", "train.py"}, {"line", line}}})}};
}

Outcome report_on(const std::vector<Json>& findings, const char* format = "text", const char* tail = "") {
  std::ofstream log(scratch() / "log.jsonl");
  for (const Json& each : findings) log << each.dump() << "\n";
  log << tail << std::flush;
  return cudaguard_with({"report", "log.jsonl", "--format", format});
}

std::vector<Json> stalled_job() {
  std::vector<Json> findings{finding("fault/illegal-address", 7, 5)};
  for (int rank = 0; rank < 64; rank++) {
    // This one's clock is behind, so time alone would put it first.
    if (rank != 7)
      findings.emplace_back(finding("fault/hang", rank, rank == 20 ? 1 : 60, 30))["kernel"] = "ncclDevKernel_AllReduce";
  }
  return findings;
}

TEST(Merge, GroupsRanksAndPutsTheCauseFirstWhateverTheOrder) {
  std::vector<Json> findings = stalled_job();
  for (std::mt19937 random(1); const int round : {0, 1, 2}) {
    EXPECT_THAT(report_on(findings).out, ContainsRegex("1 of 2: the first cause\n[^\n]*fault/illegal-address.*rank "
                                                       "7.*2 of 2: probably a consequence.*ranks 0-6, 8-63"))
        << round;
    std::ranges::shuffle(findings, random);
  }
}

TEST(Merge, SuspectsAGpuOnlyIfFaultsKeepToItAcrossRuns) {
  const char* rule = "fault/illegal-address";
  EXPECT_THAT(report_on({finding(rule, 3, 0, 10), finding(rule, 3, 9000, 20)}).out,
              HasSubstr("hardware: GPU-3 on host node0"));
  EXPECT_THAT(report_on({finding(rule, 3, 0), finding(rule, 12, 9000), finding(rule, 21, 18000)}).out,
              Not(HasSubstr("hardware")));
  EXPECT_THAT(report_on({finding(rule, 0, 0), finding(rule, 0, 9000)}).out, Not(HasSubstr("hardware")));
  EXPECT_THAT(report_on({finding(rule, 8, 0), finding(rule, 9, 9000), finding("call/failed", 0, 0)}).out,
              HasSubstr("hardware: host node1"));
}

TEST(Merge, SkipsATornLastLineWithANotice) {
  const Outcome outcome = report_on({finding("call/failed", 0, 0)}, "text", "{\"schema\":1,\"ru");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("log.jsonl:2: skipped a torn last line"));
  EXPECT_THAT(outcome.out, HasSubstr("1 error"));
}

TEST(Merge, ReadsRanksThatAnotherToolRewrote) {
  std::vector<Json> findings(2, finding("call/failed", 0, 0));
  findings[0]["rank"] = 3.0;
  findings[1]["rank"] = "4";
  EXPECT_THAT(report_on(findings).out, HasSubstr("ranks 3-4"));
}

TEST(Merge, ReadsALineNumberWithAPoint) {
  Json rewritten = finding("call/failed", 0, 0);
  rewritten["stack"] = {{{"function", "main"}, {"file", "train.cu"}, {"line", 42.0}}};
  EXPECT_THAT(report_on({rewritten}).out, HasSubstr("train.cu:42"));
}

TEST(JsonField, TakesANumberWithAPointIfItFits) {
  const Json numbers{{"small", 42.0}, {"large", 1e10}, {"huge", 1e30}};
  EXPECT_EQ(cudaguard::field<uint8_t>(numbers, "small"), 42);
  EXPECT_EQ(cudaguard::field<uint64_t>(numbers, "large"), 10'000'000'000U);
  EXPECT_EQ(cudaguard::field<int>(numbers, "large"), 0);
  EXPECT_EQ(cudaguard::field<uint64_t>(numbers, "huge"), 0U);
}

TEST(Merge, RefusesWhatIsNoLogOfItsOwn) {
  EXPECT_THAT(report_on({}, "text", "hello\n").err, HasSubstr("is not a log"));
  EXPECT_THAT(report_on({}, "text", "{\"schema\":2}\n").err, HasSubstr("from a later cudaguard"));
  EXPECT_THAT(cudaguard_with({"report", "/dev/zero"}).err, HasSubstr("longer than the limit"));
  EXPECT_EQ(cudaguard_with({"report", "missing"}).status, 2);
}

TEST(Merge, ReadsAFolderOfRealLogs) {
  for (const char* rank : {"0", "1"})
    run_preloaded({program("scenarios"), "freed_twice"}, {{"CUDAGUARD_JSON", "%p.jsonl"}, {"RANK", rank}});
  const Outcome outcome = cudaguard_with({"report", ".", "--error-exitcode", "9"});
  EXPECT_EQ(outcome.status, 9);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("1 of 1"), HasSubstr("ranks 0-1"), HasSubstr("freed at"), HasSubstr("memory.cu:")));
}

TEST(Formats, KeepUsersTextAsText) {
  const std::string nasty = "`k<a&b>` </pre><script>]]>\"'";
  Json odd = finding("call/failed", 0, 0);
  odd["message"] = nasty;
  odd["test"] = odd["host"] = odd["stack"][0]["function"] = nasty + "\x1b[2J";
  EXPECT_THAT(report_on({odd}).out, Not(HasSubstr("\x1b")));
  EXPECT_THAT(report_on({odd}, "html").out, Not(HasSubstr("<script")));

  const Json result = Json::parse(report_on({odd}, "sarif").out)["runs"][0]["results"][0];
  EXPECT_EQ(result["ruleId"], "call/failed");
  EXPECT_EQ(result["locations"][0]["physicalLocation"]["region"]["startLine"], 10);

  const std::string junit = report_on({odd}, "junit").out;
  std::ofstream(scratch() / "junit.xml") << junit;
  const char* parser =
      "import xml.etree.ElementTree as tree; print(tree.parse('junit.xml').find('*/testcase/failure').get('message'))";
  EXPECT_EQ(run({"python3", "-c", parser}).out, nasty + "\n");
}

TEST(Formats, HtmlIsOnePageWithATimelineAndStacks) {
  EXPECT_THAT(report_on(stalled_job(), "html").out,
              AllOf(HasSubstr("<svg"), HasSubstr("<details"), HasSubstr("ranks 0-6, 8-63"),
                    Not(ContainsRegex("src=|href=\"[^#]"))));
}

TEST(Formats, SarifGivesEveryResultAFileAndALine) {
  Json nowhere = finding("call/failed", 0, 0);
  nowhere.erase("stack");
  nowhere["program"] = "solver";
  const Json place = Json::parse(report_on({nowhere}, "sarif").out)["runs"][0]["results"][0]["locations"].at(0);
  EXPECT_EQ(place["physicalLocation"]["artifactLocation"]["uri"], "solver");
  EXPECT_EQ(place["physicalLocation"]["region"]["startLine"], 1);
}

TEST(Merge, ReadsAnyLineEnds) {
  for (const char* end : {"\r", "\r\n"}) {
    const std::string log = finding("call/failed", 0, 0).dump() + end + finding("call/failed", 1, 0).dump() + end + "{";
    const Outcome outcome = report_on({}, "text", log.c_str());
    EXPECT_THAT(outcome.out, HasSubstr("ranks 0-1"));
    EXPECT_THAT(outcome.err, HasSubstr("log.jsonl:3: skipped a torn last line"));
  }
}

TEST(Merge, ALogThatCannotBeReadIsNoCleanRun) {
  report_on({finding("call/failed", 0, 0)});
  const auto status_after = [](const std::string& command) {
    run({"sh", "-c", "rm -rf logs; mkdir logs; " + command});
    return cudaguard_with({"report", "--error-exitcode", "9", "logs"}).status;
  };
  EXPECT_EQ(status_after("gzip <log.jsonl >logs/a.jsonl.gz"), 9);
  EXPECT_EQ(status_after("gzip <log.jsonl | head -c 90 >logs/a.jsonl.gz"), 2);
  EXPECT_EQ(status_after("printf BZh9 >logs/a.jsonl.bz2"), 2);
  for (const char* bytes : {"4", "60"})
    EXPECT_EQ(status_after(std::string("head log.jsonl >logs/a.jsonl -c ") + bytes), 2);
  EXPECT_EQ(status_after(": >logs/a.jsonl; echo '{\"loss\":1}' | gzip >logs/metrics.jsonl.gz"), 0);
}

TEST(Merge, NeverWritesOverALog) {
  report_on({finding("call/failed", 0, 0)});
  const std::string before = contents(scratch() / "log.jsonl");
  EXPECT_THAT(cudaguard_with({"report", ".", "-o", "log.jsonl"}).err, HasSubstr("is one of the logs"));
  EXPECT_EQ(contents(scratch() / "log.jsonl"), before);
}

}  // namespace
}  // namespace harness
