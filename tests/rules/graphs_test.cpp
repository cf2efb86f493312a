#include "harness/scenario_suite.h"

namespace harness {
namespace {

constexpr const char* kFault = "fault/illegal-address";
const Environment kDeep{{"CUDAGUARD_MODE", "deep"}};

SCENARIO_CASES(Graphs, {"fault_in_child_graph", {kFault}, {"`store_at` in a graph", "!`count_step` made"}},
               {"fault_in_conditional_body", {kFault}, {"`store_at` in a graph", "!`count_step` made"}},
               {"graphs_reuse_a_bodys_handle", {}},
               {"fault_among_equal_nodes", {kFault}, {"CUDAGUARD_MODE=deep", "!]: `store_at` made"}},
               {"fault_among_equal_nodes", {kFault}, {"]: `store_at` made", "!count_step", "!no room"}, kDeep, "deep"});

}  // namespace
}  // namespace harness
