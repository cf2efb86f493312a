#include <iterator>
#include <sstream>

#include "checks/races/rules.h"

#include "harness/scenario_suite.h"

namespace harness {
namespace {

constexpr const char* kUnordered = "race/unordered";
constexpr const char* kHostRead = "race/host-read";
constexpr const char* kWholeBuffer = "offsets 0 to 4095";
const Environment kFull{{"CUDAGUARD_MODE", "full"}};
const Environment kWithoutFootprints{{"CUDAGUARD_MODE", "full"}, {"CUDAGUARD_ACCESS", "off"}};

SCENARIO_CASES(
    Race,
    {"race_missing_wait",
     {kUnordered},
     {"`walk` reads a device allocation of 4096 bytes", "offsets 28 to 31", "was made at", "cudaStreamWaitEvent"},
     kFull},
    {"race_missing_wait", {}, {}, kWithoutFootprints, "without_footprints"},
    {"race_after_idle_launch", {kUnordered}, {"offsets 0 to 3"}, kFull},
    {"race_with_default_stream",
     {kUnordered},
     {"on the default stream", "each stream its own", "a non-blocking one", kWholeBuffer},
     kFull},
    {"race_interleaved", {kUnordered}, {"offsets 8 to 11"}, kFull}, {"race_readers_and_atomics", {}, {}, kFull},
    {"race_late_in_a_loop", {kUnordered}, {"measured in an earlier launch", kWholeBuffer}, kFull},
    {"race_of_copies", {kUnordered}, {"a copy writes", "a memset writes", "offsets 2044 to 2047"}, kWithoutFootprints},
    {"race_with_green_stream", {kUnordered}, {kWholeBuffer}, kFull},
    {"race_between_gpus", {kUnordered}, {kWholeBuffer}, {{"CUDAGUARD_MODE", "full"}, {"SIM_GPUS", "h100,h100"}}},
    {"race_ordered_by_a_launchs_event", {kUnordered}, {kWholeBuffer}, kFull},
    {"race_ordered_by_timing", {kUnordered}, {kWholeBuffer}, kFull},
    {"race_ordered_by_prefetch", {kUnordered}, {kWholeBuffer}, kFull},
    {"race_ordered_by_array_copy", {kUnordered}, {kWholeBuffer}, kFull},
    {"race_free_on_owner", {"race/freed"}, {"is freed while a copy may still use it"}, kWithoutFootprints},
    {"race_ordered_by_host_function", {}, {}, kFull}, {"race_ordered_by_flag", {kUnordered}, {kWholeBuffer}, kFull},
    {"race_total_read_early", {kUnordered}, {"atomically updates", "offsets 0 to 3"}, kFull},
    {"race_event_never_recorded", {kUnordered}, {kWholeBuffer}, kFull},
    {"race_with_replay",
     {kUnordered},
     {"`walk` in a graph reads", "put in a graph at", "a copy writes", kWholeBuffer},
     kFull},
    {"race_with_replay_that_never_ran", {kUnordered}, {"a graph reads", "a copy writes", kWholeBuffer}, kFull},
    {"race_between_branches", {kUnordered}, {"no path between them", kWholeBuffer}, kFull},
    {"race_between_branches_that_never_ran", {kUnordered}, {"no path between them", kWholeBuffer}, kFull},
    {"race_between_built_kernels",
     {kUnordered},
     {"in another branch of a graph", "cudaGraphAddDependencies", "!stream", kWholeBuffer},
     kFull},
    {"race_between_built_copies",
     {kUnordered},
     {"a copy reads", "a memset writes", "offsets 2044 to 2047"},
     kWithoutFootprints},
    {"race_with_built_graph", {kUnordered}, {"a graph reads", "a copy writes", kWholeBuffer}, kFull},
    {"race_mended_by_an_edit", {kUnordered}, {kWholeBuffer}, kFull},
    {"race_mended_by_other_arguments", {kUnordered}, {kWholeBuffer}, kFull},
    {"race_mended_by_disabling", {kUnordered}, {kWholeBuffer}, kFull},
    {"race_mended_after_capture", {kUnordered}, {"no path between them", kWholeBuffer}, kWithoutFootprints},
    {"race_after_a_graph_with_a_host_function", {kUnordered}, {"no path between them", kWholeBuffer}, kFull},
    {"race_host_reads_a_replays_result",
     {kHostRead},
     {"at offset 12", "in a graph that was replayed", "after each replay of the graph"},
     kFull},
    {"race_between_brief_streams", {kUnordered}, {"offsets 0 to 3"}, kFull},
    {"race_between_parts_of_branches", {kUnordered}, {"offsets 8 to 11"}, kFull},
    {"race_branches_divide_a_small_buffer", {}, {}, kFull},
    {"race_after_host_function", {"race/host-write"}, {"at offset 4"}, kFull},
    {"race_between_replays",
     {kUnordered},
     {"`walk` in a graph writes a device allocation of 4096 bytes that `walk` in a graph writes", kWholeBuffer},
     kFull},
    {"race_between_like_nodes", {kUnordered}, {"offsets 0 to 399"}, kFull},
    {"race_in_a_graph_with_no_markers", {}, {}, kFull},
    {"race_after_an_update", {kUnordered}, {"measured in an earlier launch", kWholeBuffer}, kFull},
    {"race_in_system_call", {kHostRead}, {"at offset 0"}, kFull},
    {"race_host_reads_early",
     {kHostRead},
     {"at offset 12", "after the copy, and call cudaEventSynchronize"},
     kWithoutFootprints},
    {"race_host_refills", {"race/host-write"}, {"at offset 4096"}, kFull},
    {"race_neighbour_in_system_call", {}, {}, kFull},
    {"race_beside_own_handler", {kHostRead}, {"at offset 4096"}, kFull});

std::string details_of_race_between(const std::string& earlier_operator, const std::string& later_operator) {
  const auto kernel_with = [](const std::string& name) {
    return cudaguard::Kernel{cudaguard::text("_Z11elementwiseI83{}{}Evv", name, std::string(80, '_'))};
  };
  const cudaguard::Kernel earlier = kernel_with(earlier_operator);
  const cudaguard::Kernel later = kernel_with(later_operator);
  cudaguard::Race race;
  race.earlier.work.kernel = &earlier;
  race.later.work.kernel = &later;
  std::string details;
  for (const auto& detail : explain_race(race).details) details += detail.text + "\n";
  return details;
}

TEST(Race, TellsApartTwoKernelsWithOneShortName) {
  EXPECT_THAT(details_of_race_between("Add", "Mul"), HasSubstr("the earlier is elementwise<Add"));
  EXPECT_THAT(details_of_race_between("Add", "Add"), Not(HasSubstr("the earlier is")));
}

// In bytes, over the second half of the run.
long late_growth(const char* scenario, const char* rounds) {
  const Outcome outcome = run_preloaded({program("scenarios"), scenario}, {{"CUDAGUARD_MODE", "full"},
                                                                           {"CUDAGUARD_VALUES", "off"},
                                                                           {"SIM_FRESH_HANDLES", "1"},
                                                                           {"ROUNDS", rounds},
                                                                           {"LAUNCHES_IN_A_ROUND", "2"}});
  EXPECT_EQ(outcome.err, "");
  std::istringstream lines(outcome.out);
  const std::vector<long> resident{std::istream_iterator<long>(lines), {}};
  return resident.at(9) - resident.at(4);
}

TEST(Race, MemoryStaysFlatOverManyShortLivedStreamsAndEvents) {
  UNSANITIZED_ONLY();
  // While the host never waits, the resident size wanders by 400 KB, so this run must be longer.
  EXPECT_LT(late_growth("race_long_run", "60000"), 3 << 18);
  EXPECT_LT(late_growth("race_long_run_with_waits", "20000"), 1 << 18);
}

TEST(Race, MemoryStaysFlatOverManyShortLivedGraphs) {
  UNSANITIZED_ONLY();
  EXPECT_LT(late_growth("race_long_run_of_graphs", "10000"), 1 << 18);
}

}  // namespace
}  // namespace harness
