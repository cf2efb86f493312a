#include "harness/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "support/text.h"

namespace harness {
namespace {

namespace fs = std::filesystem;
using cudaguard::environment_value;
using cudaguard::split;

constexpr const char* kEffects =
    "hold_gate=gate,fill_gpu=hog,open_gate=open,store_run=run,count_step=store,"
    "store_at=store,pool_backward=store,double_all=double,copy_wide=load16,spin_for=spin,assert_unless=710,"
    "ring_doorbell=ring,swap_word=swap,poke_byte=poke,store_indirectly=indirect,embedding_lookup=710,trap_unless=719,"
    "store_strided=stride,recurse=700,scripted_fault=700";

fs::path scratch_folder() { return fs::temp_directory_path() / ("cudaguard-test-" + std::to_string(getpid())); }

class ScratchCleaner : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& /*test*/) override { fs::remove_all(scratch_folder()); }
};
const bool kCleanerAdded = (testing::UnitTest::GetInstance()->listeners().Append(new ScratchCleaner), true);

std::vector<char*> pointers(std::vector<std::string>& words) {
  std::vector<char*> all;
  all.reserve(words.size() + 1);
  for (std::string& word : words) all.push_back(word.data());
  all.push_back(nullptr);
  return all;
}

Environment defaults() {
  const std::string simulator = built("tests/simulator/lib") + ":" + built("tests/simulator/runtime");
  return {{"PATH", environment_value("PATH").value_or("")},
          {"HOME", environment_value("HOME").value_or("/")},
          {"LD_LIBRARY_PATH", on_gpu() ? environment_value("LD_LIBRARY_PATH").value_or("") : simulator},
          {"SIM_EFFECTS", kEffects},
          {"ASAN_OPTIONS", environment_value("ASAN_OPTIONS").value_or("")},
          {"TSAN_OPTIONS", environment_value("TSAN_OPTIONS").value_or("")}};
}

}  // namespace

std::vector<std::string> Outcome::rules() const {
  std::vector<std::string> ids;
  for (const std::string_view line : split(err, "\n")) {
    if (cudaguard::starts_with_any(line, "cudaguard: error[|cudaguard: warning[|cudaguard: note[")) {
      ids.emplace_back(split(line, "[]")[1]);
    }
  }
  return ids;
}

bool on_gpu() { return environment_value("TEST_ON_GPU") == "1"; }

std::string built(const std::string& path_in_build) {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / path_in_build;
}

std::string source(const std::string& path_in_repository) {
  return fs::path(built("../" + path_in_repository)).lexically_normal();
}

std::string program(const std::string& name, Runtime runtime) {
  const char* linked_in = on_gpu() ? "static/" : "simulated/";
  return built("tests/programs/") + (runtime == Runtime::shared ? "shared/" : linked_in) + name;
}

fs::path scratch() {
  fs::create_directories(scratch_folder());
  return scratch_folder();
}

std::string contents(const fs::path& file) {
  std::ostringstream all;
  all << std::ifstream(file).rdbuf();
  return all.str();
}

Outcome run(const Command& command, Environment environment) {
  environment.merge(defaults());
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) variables.push_back(cudaguard::text("{}={}", name, value));
  Command words = command;
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);

  const fs::path out = scratch() / "out";
  const fs::path err = scratch() / "err";
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addchdir_np(&files, scratch().c_str());
  pid_t child = 0;
  EXPECT_EQ(posix_spawnp(&child, words[0].c_str(), &files, nullptr, pointers(words).data(), pointers(variables).data()),
            0)
      << words[0];
  posix_spawn_file_actions_destroy(&files);
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), contents(out), contents(err)};
}

Outcome run_preloaded(const Command& command, Environment environment) {
  environment["LD_PRELOAD"] = built("lib/libcudaguard.so");
  return run(command, std::move(environment));
}

Outcome cudaguard_with(Command words, const Environment& environment) {
  words.insert(words.begin(), built("bin/cudaguard"));
  return run(words, environment);
}

Outcome run_harmlessly(const Command& command, const Environment& environment) {
  const Outcome bare = run(command, environment);
  Outcome guarded = run_preloaded(command, environment);
  EXPECT_EQ(guarded.out, bare.out);
  EXPECT_EQ(guarded.status, bare.status) << guarded.err;
  return guarded;
}

void expect_places_named(const Outcome& outcome) {
  for (const std::string_view line : split(outcome.out, "\n")) {
    if (line.starts_with("here ")) {
      EXPECT_THAT(outcome.err, HasSubstr(std::string(line.substr(5)) + "\n"));
    }
  }
}

}  // namespace harness
