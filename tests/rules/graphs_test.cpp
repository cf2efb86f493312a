#include "harness/scenario_suite.h"

namespace harness {
namespace {

constexpr const char* kIllegalAddress = "fault/illegal-address";
const Environment kDeepMode{{"CUDAGUARD_MODE", "deep"}};

SCENARIO_CASES(Graphs, {"fault_in_child_graph", {kIllegalAddress}, {"`store_at` in a graph", "!`count_step` made"}},
               {"fault_in_conditional_body", {kIllegalAddress}, {"`store_at` in a graph", "!`count_step` made"}},
               {"graphs_reuse_a_bodys_handle", {}},
               {"fault_among_equal_nodes", {kIllegalAddress}, {"CUDAGUARD_MODE=deep", "!]: `store_at` made"}},
               {"fault_among_equal_nodes",
                {kIllegalAddress},
                {"]: `store_at` made", "!count_step", "!no room"},
                kDeepMode,
                "deep"});

}  // namespace
}  // namespace harness
