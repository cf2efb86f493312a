#include "harness/scenario_suite.h"

namespace harness {
namespace {

const Environment kWithBlocks{{"CUDAGUARD_MODE", "full"}};

SCENARIO_CASES(
    Blocks,
    {"block_tile_is_refilled",
     {"block/race"},
     {"a thread writes bytes that another reads", "| sum += tile[kThreads - 1 - threadIdx.x];",
      "| tile[threadIdx.x] = step;", "call __syncthreads() after blocks.cu:25 and before blocks.cu:23"},
     kWithBlocks},
    {"block_tile_is_refilled", {}, {}, {{"CUDAGUARD_MODE", "full"}, {"CUDAGUARD_BLOCKS", " OFF "}}, "switched_off"},
    {"block_tile_is_refilled_in_a_graph",
     {"block/race"},
     {"`staged_refill<false>` has a race", "| tile[threadIdx.x] = step;", "put in a graph at", "replayed at"},
     kWithBlocks},
    {"block_tile_is_refilled_in_a_large_graph", {"block/race"}, {"`staged_refill<false>` has a race"}, kWithBlocks},
    {"block_index_faults_in_a_graph",
     {"block/out-of-bounds", "fault/illegal-address"},
     {"| rows[threadIdx.x * stride] = 1;", "the launch gives it 256 more", "replayed at", "follows from"},
     kWithBlocks},
    {"block_lanes_swap_beside_a_graph", {"block/warp-race"}, {"launched at"}, kWithBlocks},
    {"block_graph_keeps_its_overlap", {}, {}, kWithBlocks},
    {"block_node_is_given_more_shared_memory", {}, {}, kWithBlocks},
    {"block_lanes_swap", {"block/warp-race"}, {"another of its warp writes", "call __syncwarp() after"}, kWithBlocks},
    {"block_barrier_in_a_branch",
     {"block/barrier"},
     {"only 32 of 64 come to one", "| if (threadIdx.x < count) __syncthreads();"},
     kWithBlocks},
    {"block_size_is_in_elements",
     {"block/out-of-bounds", "fault/illegal-address"},
     {"wrote past the end of its 64 bytes of shared memory", "in bytes and not in elements"},
     kWithBlocks},
    {"block_index_faults",
     {"block/out-of-bounds", "fault/illegal-address"},
     {"| rows[threadIdx.x * stride] = 1;", "the launch gives it 256 more", "follows from"},
     kWithBlocks},
    {"block_scratch_is_read_early",
     {"block/race"},
     {"a race in a device allocation", "| data[threadIdx.x] = 1;", "call __syncthreads() after"},
     kWithBlocks},
    {"block_tail_is_weighted", {"block/uninitialised"}, {"| const float value = tile[threadIdx.x] * 3;"}, kWithBlocks},
    {"block_threads_add_plainly", {"block/lost-update"}, {"a device allocation of 4 bytes", "atomicAdd"}, kWithBlocks},
    {"block_blocks_add_plainly", {"block/lost-update"}, {"of block (0, 0, 0)", "of block (7, 0, 0)"}, kWithBlocks});

TEST(Blocks, CoverageSaysWhatWasJudged) {
  Environment environment = kWithBlocks;
  environment["CUDAGUARD_COVERAGE"] = "1";
  EXPECT_THAT(run_harmlessly({program("scenarios"), "block_tile_is_refilled", "near"}, environment).err,
              testing::ContainsRegex(" 1 +1  blocks judged: staged_refill"));
}

TEST(Blocks, AccessesAreCheckedAsBefore) {
  for (const char* scenario : {"access_read_past_end", "access_in_graph"})
    EXPECT_EQ(run_harmlessly({program("scenarios"), scenario}, kWithBlocks).rules(),
              std::vector<std::string>{"access/out-of-bounds"});
}

}  // namespace
}  // namespace harness
