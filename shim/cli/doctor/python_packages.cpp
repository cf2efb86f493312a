#include "cli/doctor/python_packages.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <stdexcept>

#include "support/files.h"
#include "support/text.h"

namespace cudaguard::doctor {
namespace {

namespace fs = std::filesystem;

// Only the interpreter knows about PYTHONPATH, the user's folder and .pth files.
std::vector<std::string> ask_interpreter(const std::string& interpreter) {
  constexpr std::string_view kMark = "folder:";
  constexpr size_t kLongestAnswer = 1 << 20;
  // Through a variable, so that the shell reads no part of the path.
  setenv("CUDAGUARD_DOCTOR_PYTHON", interpreter.c_str(), 1);
  const char* command =
      R"sh("$CUDAGUARD_DOCTOR_PYTHON" -c 'import sys; [print("folder:" + p) for p in sys.path if p]' </dev/null 2>/dev/null)sh";
  const std::unique_ptr<FILE, int (*)(FILE*)> child(popen(command, "re"), pclose);
  unsetenv("CUDAGUARD_DOCTOR_PYTHON");
  std::string answer(kLongestAnswer, '\0');
  answer.resize(child ? std::fread(answer.data(), 1, answer.size(), child.get()) : 0);
  std::vector<std::string> folders;
  for (const std::string_view line : split(answer, "\n")) {
    if (line.starts_with(kMark)) folders.emplace_back(line.substr(kMark.size()));
  }
  if (folders.empty()) throw std::runtime_error(text("{} does not run as a Python interpreter", interpreter));
  return folders;
}

bool holds_packages(const std::string& folder) {
  return std::ranges::any_of(names_in_folder(folder),
                             [](const std::string& name) { return name.ends_with(".dist-info"); });
}

}  // namespace

std::vector<std::string> package_folders(const std::string& path) {
  std::error_code missing;
  const bool is_folder = fs::is_directory(path, missing);
  const std::string interpreter = is_folder ? path + "/bin/python" : path;
  if (is_folder && !fs::exists(interpreter, missing)) {
    if (holds_packages(path)) return {real_path(path)};
    throw std::runtime_error(text("{} has neither bin/python nor any installed package", path));
  }
  std::vector<std::string> folders;
  for (const std::string& folder : ask_interpreter(interpreter)) {
    if (holds_packages(folder) && std::ranges::count(folders, real_path(folder)) == 0)
      folders.push_back(real_path(folder));
  }
  return folders;
}

}  // namespace cudaguard::doctor
