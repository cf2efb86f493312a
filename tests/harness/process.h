// Runs programs, bare and guarded, on the simulator or, with TEST_ON_GPU=1, on the real GPU.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace harness {

using Command = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;
using testing::HasSubstr;
using testing::Not;

struct Outcome {
  int status = 0;  // as a shell gives it
  std::string out;
  std::string err;

  // The id of each report, in order.
  [[nodiscard]] std::vector<std::string> rules() const;
};

enum class Runtime { shared, linked_in };

bool on_gpu();
std::string built(const std::string& path_in_build);
std::string source(const std::string& path_in_repository);
std::string program(const std::string& name, Runtime runtime = Runtime::shared);

// Emptied for each test.
std::filesystem::path scratch();
std::string contents(const std::filesystem::path& file);

Outcome run(const Command& command, Environment environment = {});
Outcome run_preloaded(const Command& command, Environment environment = {});

// Runs the `cudaguard` command.
Outcome cudaguard_with(Command words, const Environment& environment = {});
// Runs it both ways, and fails the test unless the output and the status are the same.
Outcome run_harmlessly(const Command& command, const Environment& environment = {});

// Fails the test unless the report has each place that the program printed as "here FILE:LINE".
void expect_places_named(const Outcome& outcome);

}  // namespace harness

#define SIMULATOR_ONLY() \
  if (harness::on_gpu()) GTEST_SKIP() << "needs the simulator"
// For tests of how the released files are linked, or that bring a sanitizer or an allocator of their own.
#define UNSANITIZED_ONLY() \
  if (SANITIZERS[0] != '\0') GTEST_SKIP() << "needs a build without sanitizers"
// ThreadSanitizer crashes in Python, which was not linked with it, and at the exit handlers of an unloaded library.
#define NO_THREAD_SANITIZER() \
  if (std::string_view(SANITIZERS) == "thread") GTEST_SKIP() << "cannot run under ThreadSanitizer"
#define GPU_ONLY() \
  if (!harness::on_gpu()) GTEST_SKIP() << "needs a real GPU"
