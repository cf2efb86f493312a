#include "harness/process.h"

namespace harness {
namespace {

TEST(MarkedGraph, OfAChainIsStillAChain) {
  SIMULATOR_ONLY();
  const Outcome outcome = run_preloaded({program("scenarios"), "fault_among_equal_nodes", "near"},
                                        {{"CUDAGUARD_MODE", "deep"}, {"SIM_TELLS_REPLAYS", "2"}});
  EXPECT_THAT(outcome.out, HasSubstr("[83 nodes][0 joins]"));
}

}  // namespace
}  // namespace harness
