#include <fstream>

#include "cli/explain/pages.h"
#include "harness/process.h"
#include "libraries/tables/statuses.h"

namespace harness {
namespace {

using testing::AllOf;
using testing::StartsWith;

std::string explain(const std::string& what) { return cudaguard_with({"explain", what}).out; }

TEST(Explain, KnowsAnErrorByEveryName) {
  const std::string page = explain("cudaErrorInvalidDevice");
  EXPECT_THAT(page, AllOf(StartsWith("cudaErrorInvalidDevice (101)"), HasSubstr("device/rank-as-ordinal")));
  for (const char* typed : {"101", " CUDAERRORINVALIDDEVICE\r\n", "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal",
                            "Invalid  Device\u00A0Ordinal", "RuntimeError: CUDA error: invalid device ordinal"}) {
    EXPECT_EQ(explain(typed), page) << typed;
  }
}

TEST(Explain, KnowsTheOldNumbersAndSaysWhenOneIsAmbiguous) {
  EXPECT_THAT(explain("77"), AllOf(HasSubstr("before CUDA 10.1"), HasSubstr("cudaErrorIllegalAddress (700)")));
  EXPECT_THAT(explain("10"), HasSubstr("cudaErrorInvalidDevice (101)"));
  EXPECT_THAT(explain("4"), AllOf(StartsWith("4 is ambiguous"), HasSubstr("cudaErrorCudartUnloading"),
                                  HasSubstr("cudaErrorLaunchFailure")));
  EXPECT_THAT(explain("2"), StartsWith("cudaErrorMemoryAllocation (2)"));
}

TEST(Explain, KnowsWhatFrameworksPrint) {
  EXPECT_THAT(
      explain(
          "Loss.cu:250: nll_loss_forward: block: [0,0,0], thread: [1,0,0] Assertion `t >= 0 && t < n_classes` failed."),
      HasSubstr("a class label is out of range"));
  EXPECT_THAT(explain("ASSERTION `srcIndex < srcSelectDimSize` failed.\r\n"), HasSubstr("num_embeddings"));
  EXPECT_THAT(explain("RuntimeError: probability tensor contains either `inf`, `nan` or element < 0"),
              HasSubstr("logits"));
  EXPECT_THAT(explain("[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7"),
              HasSubstr("did not arrive"));
  EXPECT_THAT(explain("OutOfResources: out of resource: shared memory, Required: 131072"), HasSubstr("num_stages"));
  for (const char* other : {"n_classes = 10", "the cluster ran out of resources"}) EXPECT_EQ(explain(other), "");
}

TEST(Explain, KnowsErrorsThatAreNewerThanTheToolkit) {
  EXPECT_THAT(explain("CUDA_ERROR_STREAM_DETACHED"), StartsWith("cudaErrorStreamDetached (917)"));
  EXPECT_THAT(explain("ncclTimeout"), StartsWith("ncclTimeout (8)"));
}

TEST(Explain, SuggestsWhatWasMeant) {
  const Outcome outcome = cudaguard_with({"explain", "launch/grid-limt"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("did you mean \"launch/grid-limit\""));
}

TEST(Explain, ReadsAPastedLog) {
  std::ofstream(scratch() / "log")
      << "Iteration 700, loss = 2\r\n\r\n"
         "Check failed: error == cudaSuccess (77 vs. 0)  an illegal memory access was encountered\r\n"
         "an illegal memory access was encountered\r\n";
  const Outcome outcome = run({"sh", "-c", "\"$0\" explain - <log", built("bin/cudaguard")});
  EXPECT_THAT(outcome.out, AllOf(StartsWith("line 3: "), HasSubstr("cudaErrorIllegalAddress"), Not(HasSubstr("line 4")),
                                 Not(HasSubstr("cudaSuccess (0)"))));
  EXPECT_THAT(run({"sh", "-c", "\"$0\" explain - </dev/zero", built("bin/cudaguard")}).err,
              HasSubstr("longer than the limit"));
}

Outcome explain_log(const std::string& log) {
  std::ofstream(scratch() / "log") << log;
  return run({"sh", "-c", "\"$0\" explain - <log", built("bin/cudaguard")});
}

TEST(Explain, QuotesTheErrorAndNotTheProgressBarBeforeIt) {
  const std::string error = "RuntimeError: CUDA error: device-side assert triggered";
  for (const char* redraw : {"\r", ""}) {
    std::string log;
    for (int step = 0; step < 20; step++)
      log += std::string("cuda:0  50%|##  | 5/10 [00:01<00:01, error=2.5]") + redraw;
    EXPECT_EQ(explain_log(log).status, 1);
    EXPECT_THAT(explain_log(log + error + "\n").out, StartsWith("line 1: " + error + "\ncudaErrorAssert"));
  }
}

TEST(Explain, CountsLinesThatEndInACarriageReturn) {
  EXPECT_THAT(explain_log("step 1\rCUDA error: out of memory\rCUDA error: invalid device ordinal\r").out,
              AllOf(StartsWith("line 2: "), HasSubstr("line 3: ")));
}

TEST(Explain, KnowsEveryStatusOfTheLibraries) {
  for (const cudaguard::LibraryStatus& status : cudaguard::library_statuses()) {
    const std::vector<cudaguard::explain::Topic> topics = cudaguard::explain::topics_in_query(status.name);
    ASSERT_EQ(topics.size(), 1) << status.name;
    EXPECT_THAT(page_on(topics[0]), AllOf(StartsWith(std::string(status.name) + " ("), HasSubstr("\n  help ")));
  }
  EXPECT_THAT(explain("cudnn_status_bad_param"), AllOf(HasSubstr("(2000)"), HasSubstr("3 before cuDNN 9")));
}

TEST(Explain, KnowsALibrarysStatusByItsNumberOrItsWords) {
  const std::map<std::string, std::string> lines{
      {"cublas 13", "CUBLAS_STATUS_EXECUTION_FAILED"},
      {"cuBLAS API failed with status 15", "CUBLAS_STATUS_NOT_SUPPORTED"},
      {"cuBLAS Error: the requested functionality is not supported", "CUBLAS_STATUS_NOT_SUPPORTED"},
      {"CUDNN failure 4000: on GPU 0", "CUDNN_STATUS_INTERNAL_ERROR"},
      {"RuntimeError: GET was unable to find an engine to execute this computation", "CUDNN_STATUS_NOT_SUPPORTED"},
      {"RuntimeError: NCCL Error 2: unhandled system error", "ncclSystemError"},
      {"Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 1000", "error[library/shared-gpu]"},
      {"in cuBLAS: CUDA error 3", "cudaErrorInitializationError"}};
  for (const auto& [line, start] : lines) EXPECT_THAT(explain(line), StartsWith(start)) << line;
  EXPECT_EQ(explain_log("using cuDNN 9 with NCCL 2 and cuBLAS 13\n").status, 1);
}

TEST(Explain, KnowsTheLoadersMessagesAboutNvidiasLibrariesOnly) {
  const std::map<std::string, std::string> lines{
      {"ImportError: /x/libcusparse.so.12: undefined symbol: __nvJitLinkAddData_12_1, version libnvJitLink.so.12",
       "wrong copy of libnvJitLink"},
      {"/x/libtorch_cuda.so: undefined symbol: ncclCommRegister", "wrong copy of libnccl"},
      {"libcublas.so.11: symbol cublasLtGetStatusString version libcublasLt.so.11 not defined in file "
       "libcublasLt.so.11",
       "wrong copy of libcublasLt"},
      {"/x/libcudart.so.12: version `libcudart.so.12' not found (required by /x/libc10_cuda.so)",
       "wrong copy of libcudart"},
      {"Unable to load any of {libcudnn_ops.so.9.1.0, libcudnn_ops.so.9}", "opens its sub-libraries"},
      {"ImportError: libcudnn.so.8: cannot open shared object file: No such file or directory", "libcudnn is missing"}};
  for (const auto& [line, phrase] : lines) EXPECT_THAT(explain_log(line).out, HasSubstr(phrase)) << line;
  for (const char* other : {"/x/nccl/ext.so: undefined symbol: _ZN2at4_ops17cudnn_convolution4callEv",
                            "/cudnn/app: libGL.so.1: cannot open shared object file: No such file or directory"})
    EXPECT_EQ(explain_log(other).status, 1) << other;
}

}  // namespace
}  // namespace harness
