#include "harness/process.h"

namespace harness {
namespace {

TEST(MarkedGraph, OfAChainIsStillAChain) {
  SIMULATOR_ONLY();
  const Outcome outcome = run_preloaded({program("scenarios"), "fault_among_equal_nodes", "near"},
                                        {{"CUDAGUARD_MODE", "deep"}, {"SIM_TELLS_REPLAYS", "2"}});
  EXPECT_THAT(outcome.out, HasSubstr("[83 nodes][0 joins]"));
}

// A scan behind each of its 41 kernels, and a marker's own node only before the first.
TEST(MarkedGraph, HasItsScansWriteTheMarkers) {
  SIMULATOR_ONLY();
  const Environment scanned{{"CUDAGUARD_MODE", "deep"}, {"CUDAGUARD_VALUES", "nan"}, {"SIM_TELLS_REPLAYS", "2"}};
  const Outcome healthy = run_preloaded({program("scenarios"), "fault_among_equal_nodes", "near"}, scanned);
  EXPECT_THAT(healthy.out, HasSubstr("[83 nodes][0 joins]"));
  const Outcome faulty = run_preloaded({program("scenarios"), "fault_among_equal_nodes"}, scanned);
  EXPECT_THAT(faulty.err, HasSubstr("]: `store_at` made"));
  expect_places_named(faulty);
}

}  // namespace
}  // namespace harness
