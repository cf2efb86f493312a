#include <fstream>

#include "harness/library_installations.h"
#include "harness/scenario_suite.h"

namespace harness {
namespace {

using cudaguard::text;

Outcome python(const std::string& code, const Environment& environment = {}) {
  return run_harmlessly({"python3", "-c", "from ctypes import *\n" + code}, environment);
}

Outcome load_after_old_jit_link() {
  install_sparse_and_old_jit_link();
  return python(text("CDLL('old/libnvJitLink.so.12'); CDLL('{}')", kSparse));
}
const bool kMixHasATrigger = add_trigger("library/mixed-installation", load_after_old_jit_link);

TEST(FailedLoad, NamesTheCopyThatAnEarlierImportBrought) {
  NO_THREAD_SANITIZER();
  const Outcome outcome = load_after_old_jit_link();
  EXPECT_THAT(outcome.rules(), testing::ElementsAre("library/mixed-installation"));
  expect_phrases(outcome,
                 {"OSError: ", "undefined symbol: __nvJitLinkCreate_12_4", "had loaded it earlier", "LD_PRELOAD="});
}

TEST(FailedLoad, IsSilentIfItIsHandledOrIsNotNvidias) {
  NO_THREAD_SANITIZER();
  install_sparse_and_old_jit_link();
  EXPECT_EQ(
      python(text("try: CDLL('{}')\nexcept OSError as error: print(error)", kSparse), with_first_in_path("old")).err,
      "");
  make_library("libmine.so", "void cudaHelper(); void f(){ cudaHelper(); }");
  EXPECT_THAT(python("CDLL('./libmine.so')").rules(), testing::IsEmpty());
}

TEST(RealLibraries, CusparseWithAnOlderJitLinkIsExplainedWhenItFailsToLoad) {
  WHEELS_ONLY();
  expect_phrases(python(text("CDLL('{}')", kSparse), sparse_with_old_jit_link()),
                 {"error[library/mixed-installation]", "(12.1.105)", "is in LD_LIBRARY_PATH"});
}

TEST(RealLibraries, CudnnWithAnotherSubLibraryIsExplainedWhenACallFails) {
  WHEELS_ONLY();
  const char* code =
      "exit(CDLL('site/nvidia/cudnn/lib/libcudnn.so.9').cudnnCreateTensorDescriptor(byref(c_void_p())) != 0)";
  expect_phrases(python(code, cudnn_with_old_parts()), {"error[library/mixed-installation]", "(9.12.0.46)"});
  EXPECT_EQ(python(code).err, "");
}

TEST(RealLibraries, GiveTheirReasonsAndKeepThemForTheProgram) {
  WHEELS_ONLY();
  install({"nvidia-cudnn-cu13==9.13.0.50", "nvidia-cusparse-cu12==12.3.1.170", "nvidia-nvjitlink-cu12==12.4.127"});
  const Outcome cudnn = python(R"(
cudnn, tensor, reason = CDLL('site/nvidia/cudnn/lib/libcudnn.so.9'), c_void_p(), create_string_buffer(200)
cudnn.cudnnCreateTensorDescriptor(byref(tensor))
cudnn.cudnnSetTensor4dDescriptor(tensor, 0, 0, 0, 1, 1, 1)
cudnn.cudnnGetLastErrorString(reason, c_size_t(200))
exit(print(reason.value) or 1))");
  EXPECT_THAT(cudnn.out, HasSubstr("n <= 0"));
  expect_phrases(cudnn, {"error[library/size]", "an empty tensor", "n <= 0"});
  const char* call = "cusparseCreateDnMat(byref(c_void_p()), c_long(8), c_long(8), c_long(2), c_void_p(4096), 0, 1)";
  expect_phrases(python(text("CDLL('{}').{}", kSparse, call)), {"error[library/leading-dimension]", "\n  cuSPARSE "});
}

TEST(LibraryHooks, ReachAPluginThatIsOpenedLater) {
  SIMULATOR_ONLY();
  NO_THREAD_SANITIZER();
  for (const char* calls : {"-fplt", "-fno-plt"}) {
    make_library("libplugin.so", "int cufftExecD2Z(int, void*, void*); int run(){ return cufftExecD2Z(9, 0, 0) + 1; }",
                 {calls, built("tests/simulator/lib/libcufft.so.12")});
    Environment environment = with_first_in_path(".");
    for (const char* name : {"./libplugin.so", "libplugin.so"})
      EXPECT_THAT(python(text("CDLL('{}').run()", name), environment).err, HasSubstr("CUFFT_INVALID_PLAN"))
          << name << calls;
  }
}

// As the real one does, this cuBLASLt looks for the driver in its constructor, and its runtime does again when called.
void make_program_with_probing_library() {
  make_library("libcublasLt.so.13", R"(
#include <dlfcn.h>
#include <stdio.h>
const char* message(){ return "CUDA driver version is insufficient for CUDA runtime version"; }
int cublasLtCreate(){ return dlopen("libcuda.so.1", RTLD_NOW) == 0; }
__attribute__((constructor)) static void start(){
  dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
  puts("library");
})");
  make_library("libuser.so", R"(
#include <stdio.h>
int cublasLtCreate();
int run(){ return cublasLtCreate() + 1; }
__attribute__((constructor)) static void start(){ puts("user"); })",
               {"libcublasLt.so.13"});
  std::ofstream(scratch() / "main.c")
      << "int run(); int main(int count, char** words){ return count > 1 ? run() : 3; }";
  ASSERT_EQ(run({"cc", "main.c", "libuser.so", "-Wl,-rpath-link,.", "-o", "main"}).status, 0);
}

TEST(LibraryHooks, KeepTheOrderOfConstructors) {
  UNSANITIZED_ONLY();
  make_program_with_probing_library();
  EXPECT_EQ(run_harmlessly({"./main"}, with_first_in_path(".")).out, "library\nuser\n");
}

TEST(MissingDriver, IsNotBlamedWhenOnlyALibrarysConstructorLookedForIt) {
  SIMULATOR_ONLY();
  UNSANITIZED_ONLY();
  make_program_with_probing_library();
  const Environment no_driver{{"LD_LIBRARY_PATH", scratch()}};
  EXPECT_EQ(run_harmlessly({"./main"}, no_driver).err, "");
  EXPECT_THAT(run_harmlessly({"./main", "uses it"}, no_driver).rules(), testing::ElementsAre("device/no-driver"));
}

TEST(RealLibraries, BlameAMissingDriverOnlyOnceTheyAreUsed) {
  WHEELS_ONLY();
  SIMULATOR_ONLY();
  install({"nvidia-cublas-cu12==12.4.5.8"});
  const std::string load = "blas = CDLL('site/nvidia/cublas/lib/libcublas.so.12')\n";
  const Environment no_driver{{"LD_LIBRARY_PATH", ""}};
  EXPECT_EQ(python(load + "exit(1)", no_driver).err, "");
  EXPECT_THAT(python(load + "exit(blas.cublasCreate_v2(byref(c_void_p())))", no_driver).rules(),
              testing::ElementsAre("device/no-driver"));
}

TEST(LibraryHooks, LeaveAFunctionOfTheProgramsWithALibrarysName) {
  NO_THREAD_SANITIZER();
  make_library("libmine.so", "int cufftExecD2Z(){ return 1; }");
  EXPECT_EQ(python("CDLL('./libmine.so').cufftExecD2Z(); print(hasattr(CDLL(None), 'cublasCreate_v2'))").err, "");
}

}  // namespace
}  // namespace harness
