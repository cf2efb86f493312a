#include "stack/folding.h"

#include <sys/stat.h>

#include <fstream>

#include "harness/scenario_suite.h"
#include "stack/origin.h"

namespace harness {
namespace {

using cudaguard::Frame;
using cudaguard::shown_frames;
using testing::ElementsAre;

Frame installed(const std::string& file) { return {"function", "/env/lib/python3.12/site-packages/" + file, 1}; }

std::string line_at(const std::string& file, int line) {
  const Frame frame{"step", file, line};
  return cudaguard::source_line(&frame);
}

TEST(Folding, KeepsTheInnermostFrameOfAModelsOwnFile) {
  const std::vector<Frame> frames{installed("torch/nn/functional.py"),
                                  installed("transformers/pytorch_utils.py"),
                                  installed("transformers/models/gpt2/modeling_gpt2.py"),
                                  installed("transformers/models/gpt2/modeling_gpt2.py"),
                                  {"<module>", "/src/train.py", 7}};
  EXPECT_THAT(shown_frames(frames, false), ElementsAre(false, false, true, false, true));
  EXPECT_THAT(shown_frames(frames, true), testing::Each(true));
  EXPECT_EQ(cudaguard::users_frame(frames), &frames[4]);
}

TEST(Folding, TellsTritonsLauncherFromAUsersModuleOfThatName) {
  const std::string file = "/cuda_utils.cpython-312-x86_64-linux-gnu.so";
  EXPECT_EQ(cudaguard::framework_of({.object = "/tmp/cache/" + std::string(52, 'Q') + file}), "triton");
  EXPECT_EQ(cudaguard::framework_of({.object = "/src/build" + file}), "");
}

TEST(Folding, KeepsTheUsersOwnInstalledPackages) {
  const std::vector<Frame> frames{installed("triton/runtime/jit.py"), installed("our_kernels/norm.py"),
                                  installed("_pytest/python.py")};
  EXPECT_THAT(shown_frames(frames, false), ElementsAre(false, true, false));
}

TEST(Folding, HidesNothingIfNoFrameIsTheUsers) {
  EXPECT_THAT(shown_frames({installed("torch/cuda/__init__.py"), installed("torch/optim/sgd.py")}, false),
              ElementsAre(true, true));
}

TEST(Folding, IsUndoneByFramesAll) {
  NO_THREAD_SANITIZER();
  const std::filesystem::path packages = scratch() / "site-packages";
  std::filesystem::create_directories(packages);
  std::ofstream(packages / "torch.py") << "import ctypes\n"
                                          "def inner(path): ctypes.CDLL(path).launch(2048)\n"
                                          "def outer(path): inner(path)\n";
  std::ofstream(scratch() / "train.py") << "import sys, torch\ntorch.outer(sys.argv[1])\n";
  const Command command{"python3", "train.py", program("libplugin.so")};
  expect_phrases(run_preloaded(command, {{"PYTHONPATH", packages}}), {"torch, through inner", "!torch.py:3"});
  expect_phrases(run_preloaded(command, {{"PYTHONPATH", packages}, {"CUDAGUARD_FRAMES", " All"}}),
                 {"!through inner", "torch.py:3"});
}

TEST(Folding, KnowsAFrameworkThatWasInstalledIntoAnyFolder) {
  const std::filesystem::path folder = scratch() / "deployed";
  std::filesystem::create_directories(folder / "ipykernel-7.1.0.dist-info");
  std::ofstream(folder / "ipykernel-7.1.0.dist-info/RECORD")
      << "../../bin/ipython,,\r\n\r\nipykernel/kernelbase.py,sha256=x,1\r\nipykernel_launcher.py,sha256=y,2\r\n";
  const auto frame_in = [&](const std::string& file) { return Frame{"function", folder / file, 1}; };
  EXPECT_THAT(shown_frames({frame_in("ipykernel/kernelbase.py"), frame_in("ipykernel_launcher.py"),
                            frame_in("cuda/mine.py"), frame_in("../train.py")},
                           false),
              ElementsAre(false, false, true, true));
  EXPECT_EQ(cudaguard::framework_of(frame_in("ipykernel_launcher.py")), "ipykernel_launcher");
  EXPECT_EQ(cudaguard::framework_of(frame_in("../train.py")), "");
  EXPECT_TRUE(cudaguard::probes_for_features(folder.string() + "/ipykernel/native.so"));
  EXPECT_FALSE(cudaguard::probes_for_features(folder.string() + "/mine.so"));
}

TEST(Folding, KeepsASourceCheckoutOfAFramework) {
  const std::filesystem::path folder = scratch() / "checkout";
  std::filesystem::create_directories(folder / "torch.dist-info");
  ASSERT_EQ(mkfifo((folder / "torch.dist-info/RECORD").c_str(), 0600), 0);
  EXPECT_TRUE(cudaguard::is_users({"function", folder / "torch/nn/functional.py", 1}));
}

TEST(SourceLine, IsUnderTheFrameToBlameAndNoOther) {
  const Outcome outcome = run_preloaded({program("scenarios"), "freed_twice"});
  EXPECT_THAT(outcome.err, testing::ContainsRegex("memory.cu:[0-9]+\n +\\| HERE\\(show\\(cudaFree\\(pick"));
  expect_phrases(outcome, {"!cudaMalloc(&block"});
}

TEST(SourceLine, OfTheModelIsQuotedToo) {
  NO_THREAD_SANITIZER();
  const std::filesystem::path packages = scratch() / "site-packages";
  std::filesystem::create_directories(packages);
  std::ofstream(packages / "timm.py") << "import ctypes\ndef forward(path):\n  ctypes.CDLL(path).launch(2048)\n";
  std::ofstream(scratch() / "train.py") << "import sys, timm\ntimm.forward(sys.argv[1])\n";
  std::filesystem::copy_file(program("libplugin.so"), packages / "torch.so");
  expect_phrases(run_preloaded({"python3", "train.py", packages / "torch.so"}, {{"PYTHONPATH", packages}}),
                 {"timm.py:3\n             | ctypes.CDLL(path)", "train.py:2\n             | timm.forward("});
}

TEST(SourceLine, LosesItsIndentAndLineEnd) {
  const std::string file = scratch() / "model.py";
  std::ofstream(file) << "def step():\r\n\r\n\treturn x[ids]\r\n";
  EXPECT_EQ(line_at(file, 3), "return x[ids]");
}

TEST(SourceLine, IsLeftOutIfTheFileDoesNotHaveIt) {
  const std::string file = scratch() / "model.py";
  EXPECT_EQ(line_at(file, 1), "");
  std::ofstream(file) << "pass\n";
  EXPECT_EQ(line_at(file, 9), "");
  const std::string pipe = scratch() / "pipe.py";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_EQ(line_at(pipe, 1), "");
}

}  // namespace
}  // namespace harness
