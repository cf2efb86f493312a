#include "harness/library_installations.h"

namespace harness {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;

Outcome doctor_with(const Environment& environment = {}) {
  return cudaguard_with({"doctor", "--python", "site"}, environment);
}

TEST(DoctorPython, FindsACopyThatShadowsPips) {
  SIMULATOR_ONLY();
  install_sparse_and_old_jit_link();
  const Outcome mixed = doctor_with(with_first_in_path("old"));
  EXPECT_EQ(mixed.status, 1);
  for (const char* phrase :
       {"CUDA works, with 1 GPU. The Python environment needs repair",
        "libcusparse.so.12 (12.3.1.170) needs __nvJitLinkCreate_12_4", "old/libnvJitLink.so.12, release 12.1",
        "is in LD_LIBRARY_PATH", "from nvidia-nvjitlink-cu12 12.4.127", "old out of LD_LIBRARY_PATH"})
    EXPECT_THAT(mixed.out, HasSubstr(phrase));
  const Outcome healthy = doctor_with();
  EXPECT_EQ(healthy.status, 0) << healthy.out;
  EXPECT_THAT(healthy.out, HasSubstr("libnvJitLink.so.12: 12.4.127"));
}

TEST(DoctorPython, LeavesAnotherCopyAloneIfItHasAllThatIsNeeded) {
  SIMULATOR_ONLY();
  install_sparse_and_old_jit_link();
  make_library("new/libnvJitLink.so.12", "void __nvJitLinkCreate_12_4(){} void __nvJitLinkCreate_12_8(){}");
  const Outcome outcome = doctor_with(with_first_in_path("new"));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("12.8, through LD_LIBRARY_PATH"));
}

TEST(DoctorPython, ComparesTheFrameworkWithTheGpuAndTheDriver) {
  SIMULATOR_ONLY();
  record_package("torch-2.9.0");
  EXPECT_THAT(doctor_with().out, HasSubstr("PyTorch 2.9.0 was built without CUDA"));
  fs::create_directories(scratch() / "site/torch/lib");
  fs::copy(program("libplugin.so"), scratch() / "site/torch/lib/libtorch_cuda.so");
  EXPECT_EQ(doctor_with().status, 0);
  EXPECT_THAT(doctor_with({{"SIM_GPUS", "gtx980ti"}}).out,
              AllOf(HasSubstr("PyTorch 2.9.0 has no code that runs on GPU 0"), HasSubstr("machine code for sm_90")));
  EXPECT_THAT(doctor_with({{"SIM_DRIVER", "12040"}}).out,
              AllOf(HasSubstr("built for CUDA 13, and this driver supports only up to 12.4"), HasSubstr("driver 580")));
}

TEST(DoctorPython, AsksAnInterpreterForItsFolders) {
  record_package("torch-2.9.0");
  EXPECT_THAT(cudaguard_with({"doctor", "--python", "python3"}, {{"PYTHONPATH", scratch() / "site"}}).out,
              HasSubstr("PyTorch 2.9.0"));
  for (const char* wrong : {"missing; touch injected", "/bin/true", "site/torch-2.9.0.dist-info"}) {
    const Outcome outcome = cudaguard_with({"doctor", "--python", wrong});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(wrong));
  }
  EXPECT_FALSE(fs::exists(scratch() / "injected"));
}

void expect_mix(const Environment& environment, const Command& phrases) {
  const std::string page = doctor_with(environment).out;
  for (const std::string& phrase : phrases) EXPECT_THAT(page, HasSubstr(phrase));
}

void expect_no_mix() { EXPECT_THAT(doctor_with({{"LD_LIBRARY_PATH", ""}}).out, Not(HasSubstr("needs repair"))); }

TEST(RealLibraries, CusparseWithAnOlderJitLinkIsFoundBeforeARun) {
  WHEELS_ONLY();
  expect_mix(sparse_with_old_jit_link(), {"libcusparse.so.12 (12.3.1.170) needs __nvJitLink",
                                          "libnvJitLink.so.12 (12.1.105)", "shadow out of LD_LIBRARY_PATH"});
  expect_no_mix();
}

TEST(RealLibraries, CublasWithAnotherCublasLtIsFoundBeforeARun) {
  WHEELS_ONLY();
  install({"nvidia-cublas-cu12==12.4.5.8"});
  expect_mix(shadowed_by("nvidia-cublas-cu12==12.1.3.1", {"cublas/lib/libcublasLt.so.12"}),
             {"libcublas.so.12 (12.4.5.8) and libcublasLt.so.12 (12.1.3.1) are from different releases"});
  expect_no_mix();
}

TEST(RealLibraries, CudnnWithAnotherSubLibraryIsFoundBeforeARun) {
  WHEELS_ONLY();
  expect_mix(cudnn_with_old_parts(), {"libcudnn.so.9 (9.13.0.50) and libcudnn_graph.so.9 (9.12.0.46)"});
  expect_no_mix();
}

}  // namespace
}  // namespace harness
