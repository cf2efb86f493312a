#include "harness/scenario_suite.h"

namespace harness {
namespace {

constexpr const char* kVisible = "CUDA_VISIBLE_DEVICES";
constexpr const char* kFourGpus = "h100,h100,h100,h100";

// These fail whatever the program does, so their near miss is a change of environment: see Startup below.
Case at_startup(const char* rule, std::vector<std::string> phrases, Environment environment, const char* variant) {
  return {"first_call", {rule}, std::move(phrases), std::move(environment), variant, {rule}};
}

SCENARIO_CASES(
    Device,
    {"set_device",
     {"device/ordinal"},
     {"device 3 does not exist: this process sees 1 GPU", "visible 0: ", "use device 0"}},
    {"set_device",
     {"device/ordinal"},
     {"(the machine's GPU 3)", "use device 1, which is this process's number for GPU 3"},
     {{"SIM_GPUS", kFourGpus}, {kVisible, "2,3"}},
     "renumbered"},
    {"set_device",
     {"device/ordinal"},
     {"stopped reading it at 1: the machine has 1 GPU"},
     {{kVisible, "0,1,2,3"}},
     "too_many"},
    {"set_device",
     {"device/ordinal"},
     {"malformed", "=0,1,2,3"},
     {{"SIM_GPUS", kFourGpus}, {kVisible, "0 1 2 3"}},
     "spaces"},
    {"set_device", {"device/ordinal"}, {"!LOCAL_RANK"}, {{"LOCAL_RANK", "2"}}, "other_rank"},
    {"set_device",
     {"device/ordinal"},
     {"device 3"},
     {{"SIM_DRIVER", "12020"}, {"SIM_RUNTIME", "12020"}},
     "driver_without_log"},
    {"set_device", {"device/ordinal"}, {"device 3"}, {{"CUDAGUARD_CUPTI", "on"}}, "cupti"},
    {"set_device_one",
     {"device/rank-as-ordinal"},
     {"SLURM_LOCALID is 1 too", "!stopped reading"},
     {{"SLURM_LOCALID", "1"}, {kVisible, "0"}}},
    {"attribute_of_device", {"device/ordinal"}, {"device 17"}},
    {"prefetch_to_device", {"device/ordinal"}, {"device 3 does not exist"}},
    {"peer_of_device", {"device/ordinal"}, {"device 17"}},
    {"visible_devices_late", {"device/visible-too-late"}, {"CUDA_VISIBLE_DEVICES=5 has no effect"}},
    {"visible_devices_for_children", {}}, {"forked_child", {"device/forked"}, {"CUDA started at", "spawn"}},
    {"forked_child_without_cuda", {}}, {"count_devices", {"device/all-hidden"}, {"held back"}, {{kVisible, ""}}},
    {"plugin_counts_devices", {"device/no-gpu"}, {"held back"}, {{"PLUGIN", "libc10_cuda.so"}, {"SIM_GPUS", ""}}},
    {"many_calls", {"device/all-hidden"}, {}, {{kVisible, "-1"}}, "", {"device/all-hidden"}},
    at_startup("device/visible-malformed", {"quote marks", "set CUDA_VISIBLE_DEVICES=0:"}, {{kVisible, "\"0\""}},
               "quoted"),
    at_startup("device/visible-malformed", {"set CUDA_VISIBLE_DEVICES=0,1:"}, {{kVisible, "[0, 1]"}}, "python_list"),
    at_startup("device/visible-malformed", {"names GPU 0 twice"}, {{kVisible, "0,0"}}, "repeated"),
    at_startup("device/all-hidden", {"an empty CUDA_VISIBLE_DEVICES", "machine GPU 0: "}, {{kVisible, ""}}, "empty"),
    at_startup("device/all-hidden", {"the machine has no GPU 17"}, {{kVisible, "17"}}, "absent"),
    at_startup("device/no-gpu", {"--gpus all"}, {{"SIM_GPUS", ""}}, "no_gpu"),
    at_startup("device/old-driver", {"up to 12.2", "needs 13.0", "580", "lib/libcuda.so.1"}, {{"SIM_DRIVER", "12020"}},
               "old"),
    at_startup("device/stub-driver", {"lib/libcuda.so.1 is the toolkit's link-time stub"}, {{"SIM_INIT_ERROR", "34"}},
               "stub"),
    at_startup("device/driver-failed", {"different driver versions"}, {{"SIM_INIT_ERROR", "803"}}, "mismatch"));

TEST(Startup, IsSilentWhenItWorks) {
  for (const char* value : {"0", " 0", "0,", "0,17"}) {
    EXPECT_EQ(run_harmlessly({program("scenarios"), "first_call"}, {{kVisible, value}}).err, "") << value;
  }
}

TEST(Startup, ADriverOfTheSameMajorVersionIsNewEnough) {
  SIMULATOR_ONLY();
  for (const Runtime runtime : {Runtime::shared, Runtime::linked_in}) {
    EXPECT_EQ(run_harmlessly({program("scenarios", runtime), "first_call"},
                             {{"SIM_DRIVER", "12020"}, {"SIM_RUNTIME", "12080"}})
                  .err,
              "");
  }
}

const bool kNoDriverHasATrigger = add_trigger("device/no-driver", [] {
  return run_preloaded({program("scenarios"), "first_call"}, {{"LD_LIBRARY_PATH", built("tests/simulator/runtime")}});
});

TEST(Startup, NoDriverIsExplainedForTheRealRuntimes) {
  const Environment bare_machine{{"LD_LIBRARY_PATH", ""}};
  if (run({built("tests/programs/static/scenarios"), "first_call"}, bare_machine).out.find("result 35") ==
      std::string::npos) {
    GTEST_SKIP() << "this machine has a driver";
  }
  for (const char* runtime : {"static", "shared"}) {
    const Outcome outcome =
        run_harmlessly({built("tests/programs/") + runtime + "/scenarios", "many_calls"}, bare_machine);
    EXPECT_THAT(outcome.rules(), testing::ElementsAre("device/no-driver")) << outcome.err;
    expect_phrases(outcome, {"libcuda.so.1: cannot open", "#0 many_calls"});
  }
}

TEST(Startup, AnOldDriverIsExplainedForTheRealStaticRuntime) {
  SIMULATOR_ONLY();
  const Outcome outcome =
      run_harmlessly({built("tests/programs/static/scenarios"), "first_call"}, {{"SIM_DRIVER", "12020"}});
  EXPECT_THAT(outcome.rules(), testing::ElementsAre("device/old-driver")) << outcome.err;
}

}  // namespace
}  // namespace harness
