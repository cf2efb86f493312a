#include <fstream>

#include "harness/scenario_suite.h"

namespace harness {
namespace {

constexpr const char* kOutOfBounds = "access/out-of-bounds";
constexpr const char* kUninitialised = "access/uninitialised";

Environment full_with(Environment more = {}) {
  more["CUDAGUARD_MODE"] = "full";
  return more;
}

SCENARIO_CASES(
    Access,
    {"access_read_past_end",
     {kOutOfBounds},
     {"`walk` read past the end of a device allocation of 400 bytes",
      "4 bytes at offset 400, by block (0, 0, 0), thread (100, 0, 0)", "in walk  ", "just one access too far"},
     full_with()},
    {"access_read_past_end", {}, {}, full_with({{"CUDAGUARD_ACCESS", " OFF "}}), "switched_off"},
    {"access_write_twice_the_size", {kOutOfBounds}, {"wrote past the end", "exactly 2 times"}, full_with()},
    {"access_atomic_before_start", {kOutOfBounds}, {"before the start", "at offset -4"}, full_with()},
    {"access_through_table", {kOutOfBounds}, {"past the end of a device allocation of 400 bytes"}, full_with()},
    {"access_read_freed", {"access/freed"}, {"read freed memory", "at offset 12", "freed at"}, full_with()},
    {"access_other_buffer", {"access/other-buffer"}, {"into another buffer", "20 bytes into"}, full_with()},
    {"access_add_to_unwritten", {kUninitialised}, {"atomically updated uninitialised memory"}, full_with()},
    {"access_exchange_with_unwritten", {kUninitialised}, {}, full_with()},
    {"access_written_from_array", {kUninitialised}, {}, full_with()},
    {"access_update_unwritten", {kUninitialised}, {"read uninitialised memory"}, full_with()},
    {"access_written_through_table", {}, {}, full_with()}, {"access_late_in_a_loop", {}, {}, full_with(), "sampled"},
    {"access_late_in_a_loop", {kOutOfBounds}, {}, full_with({{"CUDAGUARD_ACCESS", "All"}}), "all", {}, false},
    {"access_late_in_a_loop",
     {kOutOfBounds},
     {},
     full_with({{"CUDAGUARD_ACCESS_KERNELS", "x, W?lk"}}),
     "named",
     {},
     false},
    {"access_late_in_a_loop", {}, {}, full_with({{"CUDAGUARD_ACCESS_KERNELS", "other"}}), "not_named"},
    {"access_late_in_a_frameworks_loop",
     {kOutOfBounds},
     {"read past the end of a device allocation of 200 bytes"},
     full_with({{"CUDAGUARD_ACCESS", "all"}})},
    {"access_unwritten_late_in_a_frameworks_loop",
     {kUninitialised},
     {"atomically updated uninitialised memory"},
     full_with({{"CUDAGUARD_ACCESS", "all"}})},
    {"race_late_in_a_frameworks_loop", {"race/unordered"}, {}, full_with({{"CUDAGUARD_ACCESS", "all"}})},
    {"access_after_a_stream_is_destroyed", {kOutOfBounds}, {"`walk` read past the end"}, full_with()},
    {"access_after_a_copy_has_waited", {kOutOfBounds}, {"`walk` read past the end"}, full_with()},
    {"access_in_overlapped_node", {kOutOfBounds}, {"`walk` read past the end", "!triton"}, full_with()},
    {"access_in_overlapped_node_with_no_markers", {kOutOfBounds}, {"`walk` read past the end", "!triton"}, full_with()},
    {"access_long_after_a_streams_end", {kOutOfBounds}, {}, full_with()},
    {"access_long_after_a_streams_end",
     {kOutOfBounds},
     {},
     {{"CUDAGUARD_MODE", "full"}, {"SIM_FRESH_HANDLES", "1"}},
     "fresh"},
    {"access_long_after_a_streams_end", {}, {}, {{"CUDAGUARD_MODE", "deep"}, {"SIM_FRESH_HANDLES", "1"}}, "deep"},
    {"access_in_graph", {kOutOfBounds}, {"`walk` read past the end", "put in a graph at", "replayed at"}, full_with()},
    {"access_long_tensor_map", {"access/tensor-map"}, {"reaches 256 bytes past the end"}, full_with()});

std::string coverage_of(const std::string& scenario, const std::string& access = "sample") {
  const Outcome outcome = run_harmlessly({program("scenarios"), scenario},
                                         full_with({{"CUDAGUARD_COVERAGE", "1"}, {"CUDAGUARD_ACCESS", access}}));
  EXPECT_THAT(outcome.rules(), testing::IsEmpty()) << outcome.err;
  return outcome.err;
}

TEST(Access, CoverageCountsWhatWasSampledOut) {
  EXPECT_THAT(coverage_of("access_late_in_a_loop"), testing::ContainsRegex(" 9 +1  checked\n +42 +0  sampled out\n"));
}

TEST(Access, CoverageCountsLaunchesThatWereJudgedLater) {
  const Outcome outcome = run_harmlessly({program("scenarios"), "access_late_in_a_frameworks_loop", "near"},
                                         full_with({{"CUDAGUARD_COVERAGE", "1"}, {"CUDAGUARD_ACCESS", "all"}}));
  EXPECT_THAT(outcome.err, testing::ContainsRegex(" 52 +1  checked\n"));
}

// On a loaded machine a thread can be held up for longer than a check waits, which costs a few launches.
TEST(Access, ThreadsThatLaunchAtOnceTakeTurnsToBeChecked) {
  EXPECT_THAT(coverage_of("access_from_many_threads", "all"),
              testing::ContainsRegex(" (1000|[789][0-9][0-9]) +1  checked\n"));
}

TEST(Access, IdleStreamsAreAskedOnlyWhenAPatchComesOrGoes) {
  SIMULATOR_ONLY();
  const auto queries_in_loop = [](const std::string& option, const std::string& value) {
    const std::string out = run_preloaded({program("scenarios"), "access_beside_idle_streams"},
                                          full_with({{"SIM_TELLS_QUERIES", "1"}, {option, value}}))
                                .out;
    return std::ranges::count(out.substr(out.find("loop")), '?');
  };
  EXPECT_LE(queries_in_loop("CUDAGUARD_ACCESS", "all"), 10 * 4);
  EXPECT_GE(queries_in_loop("CUDAGUARD_ACCESS_KERNELS", "walk"), 10 * 2 * 16);
}

void expect_one_launch_skipped(const std::string& scenario) {
  for (const char* access : {"sample", "all"}) {
    EXPECT_THAT(coverage_of(scenario, access), testing::ContainsRegex(" 1 +0  skipped while the GPU was busy"))
        << scenario << " with " << access;
  }
}

TEST(Access, NothingIsPatchedBesideAKernelThatGoesOn) {
  for (const char* scenario : {"access_beside_long_kernel", "access_beside_destroyed_stream"})
    expect_one_launch_skipped(scenario);
}

// Of two launches, the second comes after the wait is over.
TEST(Access, NothingIsPatchedWhileAStreamWaitsForTheHost) {
  for (const char* scenario :
       {"destroyed_stream_waits_for_host", "green_stream_waits_for_host", "destroyed_green_stream_waits_for_host"})
    expect_one_launch_skipped(scenario);
}

// `open_gate` has the same pinned memory, but does not poll.
TEST(Access, AKernelThatWaitsForTheHostIsLeftAlone) {
  const std::string coverage = coverage_of("queues_behind_gate");
  EXPECT_THAT(coverage, testing::ContainsRegex(" 1 +1  skipped as not safe to patch: hold_gate\n"));
  EXPECT_THAT(coverage, testing::ContainsRegex(" 1 +0  skipped while the GPU was busy"));
}

TEST(Access, AUsersModuleIsLeftAloneIfAPatchWouldKillAnInstance) {
  EXPECT_THAT(coverage_of("access_graph_made_beside_long_kernel"),
              testing::ContainsRegex(" 1 +0  skipped as not safe to patch"));
}

// The instance has two nodes, and its copy three markers more.
TEST(Access, KernelsOfAGraphStopOverlappingOnlyInTheReplayThatIsChecked) {
  SIMULATOR_ONLY();
  const Environment telling = full_with({{"SIM_TELLS_REPLAYS", "1"}});
  const std::string scenario = "access_overlapping_replays";
  EXPECT_EQ(run_preloaded({program("scenarios"), scenario, "near"}, telling).out, "[5 nodes][2 nodes][2 nodes]");
  EXPECT_EQ(run_preloaded({program("scenarios"), scenario}, telling).out, "[5 nodes][2 nodes][2 nodes]");
}

TEST(Access, NoReplayIsCheckedAgainSoonAfterASlowOne) {
  SIMULATOR_ONLY();
  const Environment telling = full_with({{"SIM_TELLS_REPLAYS", "1"}, {"CUDAGUARD_VALUES", "off"}});
  const std::string scenario = "access_many_replays";
  EXPECT_THAT(run_preloaded({program("scenarios"), scenario, "near"}, telling).out, testing::EndsWith("[5 nodes]"));
  EXPECT_THAT(run_preloaded({program("scenarios"), scenario}, telling).out, testing::EndsWith("[2 nodes]"));
}

TEST(Access, TellsAProfilerOnceWhyItWillSeeNothing) {
  const Outcome outcome = run_harmlessly({program("scenarios"), "access_then_profiler"}, full_with());
  EXPECT_THAT(outcome.err, testing::MatchesRegex("cudaguard: warning: this profiler will see no GPU work[^\n]*\n"));
}

// As PyTorch's is: it is linked to CUPTI, and gives up when it cannot subscribe.
TEST(Access, TellsAProfilerThatOnlySubscribes) {
  SIMULATOR_ONLY();
  const Outcome outcome = run_harmlessly({built("tests/programs/linked_profiler")}, full_with());
  EXPECT_THAT(outcome.err, HasSubstr("this profiler will see no GPU work"));
}

TEST(Access, SeesAsynchronousAndBulkCopies) {
  GPU_ONLY();
  for (const char* scenario : {"access_async_copy", "access_bulk_store"}) {
    EXPECT_THAT(run_harmlessly({program("scenarios"), scenario}, full_with()).rules(),
                testing::ElementsAre(kOutOfBounds));
    EXPECT_EQ(run_harmlessly({program("scenarios"), scenario, "near"}, full_with()).err, "");
  }
}

TEST(Access, SaysOnceThatAnotherToolHasTheGpuAndStillFindsRacesOfCopies) {
  SIMULATOR_ONLY();
  const Outcome outcome =
      run_harmlessly({program("scenarios"), "race_of_copies"}, full_with({{"SIM_SANITIZER_TAKEN", "1"}}));
  EXPECT_THAT(outcome.err, testing::StartsWith("cudaguard: warning: kernels' reads and writes are not checked"));
  EXPECT_THAT(outcome.rules(), testing::ElementsAre("race/unordered"));
}

TEST(Access, SaysHowToGetTheLibrary) {
  SIMULATOR_ONLY();
  std::filesystem::copy_file(built("tests/simulator/lib/libcuda.so.1"), scratch() / "libcuda.so.1");
  const std::string path = scratch().string() + ":" + built("tests/simulator/runtime");
  const Outcome outcome = run_harmlessly({program("scenarios"), "access_read_past_end"},
                                         full_with({{"LD_LIBRARY_PATH", path}, {"CUDA_HOME", scratch()}}));
  EXPECT_THAT(outcome.err, HasSubstr("pip install 'cudaguard[full]'"));
}

TEST(Access, FindsPipsLibraryByItsRecordInTheGuardsEnvironment) {
  SIMULATOR_ONLY();
  namespace fs = std::filesystem;
  const fs::path packages = scratch() / "lib/python3.12/site-packages";
  for (const char* folder : {"nvidia/anywhere", "nvidia_cuda_sanitizer_api-99.dist-info"})
    fs::create_directories(packages / folder);
  std::ofstream(packages / "nvidia_cuda_sanitizer_api-99.dist-info/RECORD")
      << "nvidia/anywhere/libsanitizer-public.so,sha256=x,1\r\n";
  fs::copy(built("tests/simulator/lib/libsanitizer-public.so"), packages / "nvidia/anywhere");
  fs::copy(built("tests/simulator/lib/libcuda.so.1"), scratch());
  fs::copy(built("lib"), scratch() / "lib", fs::copy_options::recursive);
  fs::copy(built("bin"), scratch() / "bin");
  const std::string path = scratch().string() + ":" + built("tests/simulator/runtime");
  const Outcome outcome = run({"bin/cudaguard", "run", "--", program("scenarios"), "access_read_past_end"},
                              full_with({{"LD_LIBRARY_PATH", path}, {"CUDA_HOME", scratch()}}));
  EXPECT_THAT(outcome.rules(), testing::ElementsAre("access/out-of-bounds")) << outcome.err;
}

}  // namespace
}  // namespace harness
