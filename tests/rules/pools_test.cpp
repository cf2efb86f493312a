#include "harness/scenario_suite.h"

namespace harness {
namespace {

constexpr const char* kFault = "fault/illegal-address";
constexpr const char* kMemory = "memory/out-of-memory";
const Environment kDeep{{"CUDAGUARD_MODE", "deep"}};
const Environment kZonesOnly{{"CUDAGUARD_MODE", "full"}, {"CUDAGUARD_ACCESS", "off"}};

SCENARIO_CASES(Pools, {"fault_with_tensor", {kFault}, {"a tensor of 4004 bytes", "!2 MiB"}},
               {"write_into_next_tensor",
                {"deep/out-of-bounds"},
                {"`store_at` wrote at least 4 bytes past the end of a tensor of 1024 bytes"},
                kZonesOnly},
               {"write_into_next_tensor", {}, {}, kDeep, "in_deep_mode"},
               {"tensor_takes_over_red_zone", {}, {}, kZonesOnly},
               {"launch_over_freed_tensor", {"deep/bad-argument"}, {"a tensor of 1024 bytes", "freed at"}, kDeep},
               {"range_ends_at_freed_tensor", {}, {}, kDeep},
               {"replay_over_freed_tensor", {"capture/freed-memory"}, {"a tensor of 1024 bytes"}, kDeep},
               {"tensor_reused_beside_borrower", {"race/reused"}, {"a tensor of 1024 bytes was freed"}, kZonesOnly},
               {"tensors_pile_up", {kMemory}, {"1000 MiB in 100 tensors", "keeps growing", "24 MiB is cached"}},
               {"tensors_pile_up", {"memory/leak"}, {"1000 MiB in 100 tensors"}, {{"CUDAGUARD_LEAKS", "1"}}, "at_exit"},
               {"model_fills_pool", {kMemory}, {"1000 MiB in 100 tensors", "!leak", "!pins"}},
               {"small_tensor_pins_segment", {kMemory}, {"a tensor of 1 MiB pins a segment of 4 GiB", "!leak"}});

Case overrun_by(const char* plugin, const char* scenario, const std::string& access) {
  const Environment environment{{"CUDAGUARD_MODE", "full"}, {"CUDAGUARD_ACCESS", access}, {"PLUGIN", plugin}};
  return {scenario, {access == "off" ? "deep/out-of-bounds" : "access/out-of-bounds"}, {}, environment, access};
}

// The same code is not excused in a library of the user's own.
Case overrun_by_extension() {
  Case tested = overrun_by("libplugin.so", "plugin_overruns_its_output", "all");
  tested.near_miss_rules = tested.rules;
  return tested;
}

SCENARIO_CASES(FrameworkSlack, overrun_by("libc10_cuda.so", "plugin_overruns_its_output", "sample"),
               overrun_by("libc10_cuda.so", "plugin_overruns_its_output", "off"),
               overrun_by("libc10_cuda.so", "plugin_overruns_callers_tensor", "sample"),
               overrun_by("libc10_cuda.so", "plugin_overruns_callers_tensor", "off"), overrun_by_extension());

SCENARIO_CASES(
    SharedMarkers,
    {"fault_among_plain_kernels", {kFault}, {"probably `at::native", "3 launches", "CUDAGUARD_MARKERS=every"}},
    {"fault_among_plain_kernels", {kFault}, {"store_at` made an illegal"}, {{"CUDAGUARD_MARKERS", "every"}}, "every"},
    {"own_fault_among_plain_kernels", {kFault}, {"]: `store_at` made an illegal"}});

}  // namespace
}  // namespace harness
