// CTest does not tell a test its name. So its list of tests is matched against the process that it started.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "helper/jobs.h"
#include "support/json.h"
#include "support/processes.h"
#include "support/text.h"

namespace cudaguard::helper {
namespace {

namespace fs = std::filesystem;

// Its current folder moves as it starts tests, but its log stays open. An outer CTest's log is inherited, and comes
// first.
fs::path build_folder(pid_t ctest) {
  fs::path folder = fs::read_symlink(text("/proc/{}/cwd", ctest));
  for (const auto& descriptor : fs::directory_iterator(text("/proc/{}/fd", ctest))) {
    std::error_code closed;
    const std::string path = fs::read_symlink(descriptor, closed);
    if (const size_t at = path.rfind("/Testing/Temporary/"); at != std::string::npos) folder = path.substr(0, at);
  }
  return folder;
}

// From a folder of its own, since even listing the tests overwrites CTest's log.
Json list_tests(pid_t ctest, const Fields& environment) {
  for (const std::string& variable : environment) {
    if (starts_with_any(variable, "PATH=|TMPDIR=|LD_LIBRARY_PATH=|CMAKE_CONFIG_TYPE="))
      putenv(const_cast<char*>(variable.c_str()));
  }
  std::string folder = fs::temp_directory_path() / "cudaguard-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return {};
  std::ofstream(folder + "/CTestTestfile.cmake") << "subdirs([====[" << build_folder(ctest).string() << "]====])\n";
  fs::current_path(folder);
  setenv("CTEST", fs::read_symlink(text("/proc/{}/exe", ctest)).c_str(), 1);
  FILE* listing =
      popen(R"("$CTEST" --show-only=json-v1 ${CMAKE_CONFIG_TYPE:+-C "$CMAKE_CONFIG_TYPE"} 2>/dev/null)", "r");
  Json tests = Json::parse(listing, nullptr, false);
  pclose(listing);
  fs::remove_all(folder);
  return tests;
}

// A wrapper that execs leaves the end of its command, and a script gains an interpreter in front.
bool is_same_command(const Json& written, const Fields& running) {
  const auto same = [](const Json& word, const std::string& other) {
    return word.is_string() && base_name(word.get_ref<const std::string&>()) == base_name(other);
  };
  const auto count = static_cast<ptrdiff_t>(std::min(written.size(), running.size()));
  return count != 0 && std::equal(written.end() - count, written.end(), running.end() - count, same);
}

// Tells apart tests with the same command; negative if a property rules this one out.
int likeness(const Json& test, const Fields& command, const Fields& environment, const fs::path& folder) {
  if (!is_same_command(items_of(test, "command"), command)) return -1;
  int score = items_of(test, "command").size() == command.size() ? 1 : 0;
  for (const Json& property : items_of(test, "properties")) {
    const auto name = field<std::string>(property, "name");
    if (std::error_code gone;
        name == "WORKING_DIRECTORY" && fs::equivalent(field<std::string>(property, "value"), folder, gone))
      score++;
    if (name != "ENVIRONMENT") continue;
    for (const Json& variable : items_of(property, "value"))
      score += std::ranges::count(environment, variable.get<std::string>()) != 0 ? 2 : -2;
  }
  return std::max(score, 0);
}

}  // namespace

void find_ctest_test(const Fields& request) {
  constexpr size_t kMostNames = 4;
  const pid_t ctest = std::stoi(request.at(0));
  const pid_t started = std::stoi(request.at(1));
  const Fields command = process_list(started, "cmdline");
  const Fields environment = process_list(started, "environ");
  const Json listing = list_tests(ctest, environment);
  Fields names;
  int best = 0;
  for (const Json& test : items_of(listing, "tests")) {
    const int score = likeness(test, command, environment, text("/proc/{}/cwd", started));
    if (score > best) names.clear();
    best = std::max(best, score);
    if (score == best && names.size() < kMostNames) names.push_back(field<std::string>(test, "name"));
  }
  send(names);
}

}  // namespace cudaguard::helper
