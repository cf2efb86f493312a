#include "gpu/core_dump.h"

#include <csignal>
#include <fstream>

#include "harness/scenario_suite.h"
#include "helper/gpu_core_layout.h"
#include "support/text.h"

namespace harness {
namespace {

namespace fs = std::filesystem;
using namespace cudaguard;
using testing::ElementsAre;
using testing::Key;
using testing::StrEq;

std::string report_from_dump(const Environment& environment) {
  return cudaguard_with({"run", "--gpu-core", "--", program("scenarios"), "wild_index"}, environment).err;
}

TEST(CoreDump, NamesNewExceptionsAndQuotesTheDriverOnUnknownOnes) {
  SIMULATOR_ONLY();
  EXPECT_THAT(report_from_dump({{"SIM_EXCEPTION", "30"}}),
              testing::AllOf(HasSubstr("fault/illegal-address"), HasSubstr("warp page fault")));
  EXPECT_THAT(report_from_dump({{"SIM_EXCEPTION", "99"}}), HasSubstr("exception 99: the driver's own words"));
}

Outcome in_light_mode(const char* scenario, Environment environment = {}) {
  environment.insert({{"CUDAGUARD_MODE", "light"}, {"CUDAGUARD_GPU_CORE", "1"}, {"TMPDIR", scratch()}});
  return run_preloaded({program("scenarios"), scenario}, environment);
}

TEST(CoreDump, NamesTheOneLaunchWithNoMarkers) {
  for (const char* scenario : {"twins_on_streams", "twins_in_graph"}) {
    const Outcome outcome = in_light_mode(scenario);
    expect_phrases(outcome,
                   {"\n  kernel ", "grid (1, 1, 1)", "8589934592", "!\n  or ", "!run again", "!may be another"});
    expect_places_named(outcome);
  }
}

TEST(CoreDump, DoesNotTakeALaterLaunchForTheOneWhoseBlockHadEnded) {
  SIMULATOR_ONLY();
  const Outcome outcome = in_light_mode("twins_on_streams", {{"SIM_WARP_ENDED", "1"}});
  expect_phrases(outcome, {"`load_and_store_at` made", "\n  suspect ", "the dump fits any of", "CUDAGUARD_MODE=trace"});
}

TEST(CoreDump, IsFoundByTheTimeInItsName) {
  SIMULATOR_ONLY();
  EXPECT_THAT(report_from_dump({{"CUDA_COREDUMP_FILE", "core-%h-%p-%t"}}), HasSubstr("warp illegal address"));
}

TEST(CoreDump, OfAnEarlierRunIsNotTakenForThisOnes) {
  std::ofstream(scratch() / "core").flush();
  run({"touch", "-d", "1 hour ago", "core"});
  const Environment environment{{"CUDAGUARD_GPU_CORE", "1"}, {"CUDA_COREDUMP_FILE", "core"}};
  EXPECT_THAT(run_harmlessly({program("scenarios"), "aborts_at_once"}, environment).err, Not(HasSubstr("fault/")));
}

TEST(CoreDump, IsNotLookedForWithMallocWhenMallocHasAborted) {
  UNSANITIZED_ONLY();
  const Outcome outcome = run_preloaded({program("scenarios"), "abort_inside_malloc"}, {{"CUDAGUARD_GPU_CORE", "1"}});
  EXPECT_EQ(outcome.status, 128 + SIGABRT);
}

TEST(CoreDump, IsMadeLightInTheWayThatTheDriverKnows) {
  const auto old_way = testing::Contains(Key(StrEq("CUDA_ENABLE_LIGHTWEIGHT_COREDUMP")));
  EXPECT_THAT(light_dump_variables(550), old_way);
  EXPECT_THAT(light_dump_variables(555), ElementsAre(Key(StrEq("CUDA_COREDUMP_GENERATION_FLAGS"))));
}

// The header comes with cuda-gdb. TEST_CUDA_GDB is the root of a copy that is not part of nvcc's toolkit.
fs::path core_dump_header() {
  const fs::path nvcc(trim(run({"sed", "-n", "s/^NVCC:FILEPATH=//p", built("CMakeCache.txt")}).out));
  const fs::path root = environment_value("TEST_CUDA_GDB").value_or(fs::canonical(nvcc).parent_path().parent_path());
  for (const char* folder : {"include", "extras/Debugger/include", "targets/x86_64-linux/include"}) {
    if (fs::path header = root / folder / "cudacoredump.h"; fs::exists(header)) return header;
  }
  return {};
}

TEST(CoreDump, HasTheLayoutOfNvidiasHeader) {
  using namespace helper;
  SIMULATOR_ONLY();  // it needs the build's own toolkit
  const fs::path header = core_dump_header();
  if (header.empty()) GTEST_SKIP() << "needs cuda-gdb's cudacoredump.h";
  const std::map<std::string, size_t> ours{
      {"CUDBG_SHT_RELF_IMG", kRelocatedImage},
      {"CUDBG_SHT_SM_TABLE", kMultiprocessors},
      {"CUDBG_SHT_GRID_TABLE", kGrids},
      {"CUDBG_SHT_PARAM_MEM", kParameters},
      {"offsetof(CudbgGridTableEntry, gridId64)", kGridId},
      {"offsetof(CudbgGridTableEntry, gridDimX)", kGridShape},
      {"offsetof(CudbgGridTableEntry, blockDimX) - 12", kGridShape},
      {"offsetof(CudbgCTATableEntry, gridId64)", kBlockGridId},
      {"CUDBG_SHT_WP_TABLE", kWarps},
      {"CUDBG_SHT_LN_TABLE", kThreads},
      {"offsetof(CudbgSmTableEntry, exception)", kMultiprocessorException},
      {"offsetof(CudbgSmTableEntry, errorPCValid)", kMultiprocessorErrorPcValid},
      {"offsetof(CudbgSmTableEntry, errorPC)", kMultiprocessorErrorPc},
      {"offsetof(CudbgSmTableEntry, exceptionString)", kMultiprocessorExceptionText},
      {"offsetof(CudbgCTATableEntry, blockIdxX)", kBlockIndex},
      {"offsetof(CudbgWarpTableEntry, errorPC)", kWarpErrorPc},
      {"offsetof(CudbgWarpTableEntry, errorPCValid)", kWarpErrorPcValid},
      {"offsetof(CudbgThreadTableEntry, virtualPC)", kThreadPc},
      {"offsetof(CudbgThreadTableEntry, threadIdxX)", kThreadIndex},
      {"offsetof(CudbgThreadTableEntry, exception)", kThreadException}};
  std::ofstream check(scratch() / "check.cpp");
  check << "#include <cstddef>\n#include " << header << "\n";
  for (const auto& [theirs, value] : ours) check << text("static_assert({} == {});\n", theirs, value) << std::flush;
  const Outcome compiled = run({"c++", "-fsyntax-only", "check.cpp"});
  EXPECT_EQ(compiled.status, 0) << compiled.err;
}

TEST(GpuCore, IsNotAdvisedWhenItIsOnAndAnAssertWithNoDumpIsStillOne) {
  SIMULATOR_ONLY();
  const Environment without_dump{{"CUDAGUARD_GPU_CORE", "1"}, {"SIM_NO_DUMP", "1"}, {"SIM_XIDS", "43,109"}};
  const Outcome outcome = run_preloaded({program("scenarios"), "embedding_assert"}, without_dump);
  EXPECT_EQ(outcome.rules(), Command{"fault/assert"});
  EXPECT_THAT(outcome.err, HasSubstr("wrote no core dump"));
  EXPECT_THAT(outcome.err, Not(testing::AnyOf(HasSubstr("GPU_CORE"), HasSubstr("another GPU"), HasSubstr("sm_90a"))));
}

}  // namespace
}  // namespace harness
