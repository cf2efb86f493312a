#include "harness/scenario_suite.h"

namespace harness {
namespace {

const Environment kInFullMode{{"CUDAGUARD_MODE", "full"}};

SCENARIO_CASES(
    BetweenKernels,
    {"constant_is_refilled",
     {"race/variable"},
     {"a copy writes the variable `weights`, which `weigh_first` reads"},
     kInFullMode},
    {"indexed_constant_is_refilled", {"race/variable"}, {"`weigh_by_index` reads"}, kInFullMode},
    {"variable_is_shared_by_streams", {"race/variable"}, {"`walk` reads the variable `shared_total`"}, kInFullMode},
    {"dependent_launch_never_waits",
     {"race/dependent-launch"},
     {"`walk` is a programmatic dependent launch that never waits for `releasing_walk`",
      "cudaGridDependencySynchronize", "in walk  "},
     kInFullMode},
    {"dependent_node_never_waits",
     {"race/dependent-launch"},
     {"`walk` is a programmatic dependent launch that never waits for `releasing_walk`", "!no path between",
      "without programmatic stream serialization"},
     kInFullMode},
    {"dependent_launch_waits_too_late",
     {"race/dependent-launch"},
     {"has not waited for `releasing_walk`, and yet reads", "in late_waiting_walk  ", "!never waits"},
     kInFullMode},
    {"dependent_node_waits_too_late", {"race/dependent-launch"}, {"has not waited for"}, kInFullMode},
    {"dependent_node_reads_the_other_half", {}, {}, kInFullMode},
    {"dependent_launch_needs_no_wait", {}, {}, kInFullMode}, {"pointer_has_an_offset_taken_off", {}, {}, kInFullMode},
    {"loaded_pointer_is_null",
     {"access/out-of-bounds", "fault/illegal-address"},
     {"wrote address 0x10", "| __global__ void store_indirectly_far", "!cudaGridDependencySynchronize"},
     kInFullMode},
    {"dependent_launch_loads_a_stale_pointer",
     {"fault/illegal-address"},
     {"it must call cudaGridDependencySynchronize()"}},
    {"index_is_garbage",
     {"access/out-of-bounds", "fault/illegal-address"},
     {"far from all of its buffers"},
     kInFullMode},
    {"index_wraps_at_32_bits",
     {"access/out-of-bounds", "fault/illegal-address"},
     {"wrote before the start of", "an index of 32 bits has overflowed", "in store_at  "},
     kInFullMode},
    {"overrun_faults_behind_another_buffer",
     {"access/out-of-bounds", "fault/illegal-address"},
     {" of a device allocation of 400 bytes\n", "the kernel faulted"},
     {{"CUDAGUARD_MODE", "full"}, {"SIM_GPUS", "h100"}}},
    {"neighbour_is_given_as_an_offset", {}, {}, kInFullMode},
    {"input_of_a_short_descriptor_is_refilled", {"race/unordered"}, {"`load_short_tile` reads"}, kInFullMode},
    {"described_input_is_refilled", {"race/unordered"}, {"a memset writes", "`load_tile` reads"}, kInFullMode},
    {"described_input_is_freed_before_a_replay", {"capture/freed-memory"}, {"a tensor of 4096 bytes"}, kInFullMode},
    {"all_stores_land_in_a_neighbour",
     {"access/other-buffer"},
     {"all of its stores land where no argument leads"},
     kInFullMode},
    {"all_replayed_stores_land_in_a_neighbour", {"access/other-buffer"}, {"replayed at"}, kInFullMode});

}  // namespace
}  // namespace harness
