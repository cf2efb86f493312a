// Correct programs, in every mode; and the near misses of rules that once took them for wrong ones.
#include <algorithm>

#include "harness/scenario_suite.h"

namespace harness {
namespace {

const Environment kDeep{{"CUDAGUARD_MODE", "deep"}};
const Environment kFull{{"CUDAGUARD_MODE", "full"}};

class LegalProgram : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(Harmless, LegalProgram,
                         testing::Values("launches_from_fibers", "child_exits_during_a_check",
                                         "green_context_is_current", "reads_pool_statistics", "fills_a_bounded_pool",
                                         "passes_managed_variable", "reads_into_the_other_half",
                                         "child_reads_after_the_copy", "copies_between_host_buffers",
                                         "count_in_a_struct_shrinks", "hears_of_a_copy_through_a_variable",
                                         "shares_a_total_among_many_streams", "edited_instance_keeps_its_order",
                                         "graph_lets_resident_kernel_go", "edited_graph_lets_resident_kernel_go",
                                         "fills_queue_behind_kernel", "fills_queue_behind_value_wait",
                                         "fills_queue_behind_host_function", "fills_queue_behind_event"),
                         [](const auto& info) { return info.param; });

TEST_P(LegalProgram, RunsAsItDoesBareInEveryMode) {
  // The simulator runs a host function at once, so there it cannot wait for the caller.
  if (GetParam().ends_with("host_function")) {
    GPU_ONLY();
  }
  // The sanitizers themselves warn of swapcontext.
  if (GetParam().ends_with("fibers")) {
    UNSANITIZED_ONLY();
  }
  const Command command{program("scenarios"), GetParam()};
  const Outcome bare = run(command);
  ASSERT_EQ(bare.status, 0) << bare.err;
  ASSERT_THAT(bare.out, Not(HasSubstr("gave up 1")));
  std::vector<Environment> settings{{{"CUDAGUARD_MODE", "light"}}, {}, kDeep, kFull};
  if (GetParam().starts_with("fills_queue")) {
    settings.push_back({{"CUDAGUARD_MODE", "deep"}, {"CUDAGUARD_HANG_SECONDS", "60"}});
    // This driver's queues cannot be made longer.
    if (!on_gpu()) settings.push_back({{"CUDAGUARD_MODE", "deep"}, {"SIM_DRIVER", "12040"}, {"SIM_RUNTIME", "12040"}});
  }
  for (const Environment& environment : settings) {
    SCOPED_TRACE(testing::PrintToString(environment));
    const Outcome guarded = run_preloaded(command, environment);
    EXPECT_EQ(guarded.status, 0);
    EXPECT_EQ(guarded.out, bare.out);
    EXPECT_EQ(guarded.err, "");
  }
}

constexpr const char* kIllegal = "fault/illegal-address";

// The quarantine keeps the memory there, so a higher mode reports the free itself.
Case freed_early(const char* scenario, std::vector<std::string> phrases) {
  Case tested{scenario, {kIllegal}, std::move(phrases)};
  tested.higher_modes_rules = {"race/freed"};
  return tested;
}

SCENARIO_CASES(NearlyLegal, {"graph_ends_at_a_freed_neighbour", {"capture/freed-memory"}},
               {"child_graph_is_replaced", {"capture/freed-memory"}},
               {"faults_deep_in_a_queue", {kIllegal}, {"]: `store_at` made an illegal"}},
               freed_early("frees_under_a_copy",
                           {"]: a copy made an illegal memory access: cudaFree had freed a stream-ordered",
                            "cudaFreeAsync", "!spin_for`"}),
               freed_early("frees_under_a_memset", {"]: a memset made"}),
               freed_early("frees_under_a_kernel", {"]: `store_at` made", "freed at"}),
               {"faults_before_an_orderly_free", {kIllegal}, {"]: `store_at` made", "!freed"}},
               {"copy_reads_during_its_call", {"race/host-write"}, {}, kFull},
               {"memset_is_made_to_wait", {"race/unordered"}, {}, kFull},
               {"swaps_the_word_around_a_half", {"access/out-of-bounds"}, {}, kFull});

TEST(RedZones, TakeABoundedShareOfTheGpuAndSaySoWhenItIsFull) {
  SIMULATOR_ONLY();
  const Environment small{{"CUDAGUARD_MODE", "deep"}, {"SIM_OTHER_PROCESS_MIB", "78900"}};
  const Outcome full = run_harmlessly({program("scenarios"), "fills_the_gpu_with_whole_pages"}, small);
  EXPECT_EQ(full.out, "made 900: 1\n");
  EXPECT_THAT(full.err, HasSubstr("cudaguard's red zones take 316 MiB"));
  EXPECT_THAT(full.err, HasSubstr("may have fitted without those zones"));
}

TEST(ManyStreams, AreNotEachChecked) {
  const Outcome outcome = run_preloaded({program("scenarios"), "shares_a_total_among_many_streams"},
                                        {{"CUDAGUARD_MODE", "full"}, {"CUDAGUARD_COVERAGE", "1"}});
  EXPECT_THAT(outcome.err, testing::ContainsRegex("\n +(1|2)[0-9] +1  checked\n"));
}

}  // namespace
}  // namespace harness
