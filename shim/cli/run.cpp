// `cudaguard run` sets the environment and becomes the program, so signals and the exit status are the program's own.
// It stays as the parent only for the options that need to see the program end.
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "cli/supervisor.h"
#include "options/options.h"
#include "report/sink.h"
#include "support/loaded_objects.h"
#include "support/text.h"

namespace cudaguard::cli {
namespace {

// As a shell and env(1) use them.
constexpr int kCannotGuard = 125;
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

void extend_variable(const char* variable, const std::string& first, const std::string& last) {
  setenv(variable, (first.empty() || last.empty() ? first + last : first + ":" + last).c_str(), 1);
}

bool preload_library() {
  const std::string library = library_file();
  if (access(library.c_str(), R_OK) != 0) {
    complain(text("cannot read {}: {}", library, std::strerror(errno)));
    return false;
  }
  // LD_PRELOAD splits at spaces, but LD_LIBRARY_PATH does not.
  const bool has_space = contains(library, " ");
  if (has_space)
    extend_variable("LD_LIBRARY_PATH", environment_value("LD_LIBRARY_PATH").value_or(""),
                    library.substr(0, library.rfind('/')));
  const std::string others = environment_value("LD_PRELOAD").value_or("");
  if (!contains(others, "libcudaguard.so"))
    extend_variable("LD_PRELOAD", others, has_space ? "libcudaguard.so" : library);
  // Or a program built with AddressSanitizer refuses to start behind a preload.
  extend_variable("ASAN_OPTIONS", "verify_asan_link_order=0", environment_value("ASAN_OPTIONS").value_or(""));
  return true;
}

// Said here, once, and not by each process of the tree.
void drop_bad_variables() {
  for (const Complaint& complaint : read_settings(environ).complaints) {
    complain("warning: " + complaint.message);
    unsetenv(complaint.variable.c_str());
  }
}

// Children may start in other folders.
void make_paths_absolute() {
  const Options given = read_settings(environ).options;
  for (const auto& [variable, path] : {std::pair{"CUDAGUARD_LOG", given.log},
                                       {"CUDAGUARD_JSON", given.json},
                                       {"CUDAGUARD_RECORD", given.record},
                                       {"CUDAGUARD_SUPPRESSIONS", given.suppressions}}) {
    if (!path.empty()) setenv(variable, path.c_str(), 1);
  }
}

// So that `cudaguard report` finds the file, or its folder, after a clean run too.
void create_json_log(const std::string& path) {
  if (path.empty() || path == kStandardError) return;
  make_folder_for(path.substr(0, path.find('%')));
  if (!contains(path, "%") && access(path.c_str(), F_OK) != 0) std::ofstream(path, std::ios::app).flush();
}

int become(std::vector<std::string>& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const int error = errno;
  complain(text("cannot run {}: {}", command.front(), std::strerror(error)));
  return error == ENOENT ? kNotFound : kCannotExecute;
}

int run(const CLI::App& app, std::vector<std::string> command, const FailurePolicy& policy) {
  if (!command.empty() && command.front() == "--") {
    command.erase(command.begin());
  } else if (!command.empty() && command.front().starts_with('-')) {
    return usage_error(app, unknown_word(app, command.front()));
  }
  for (const OptionRow& row : option_rows()) {
    const CLI::Option& flag = *app.get_option(row.flag);
    if (flag.empty()) continue;
    const std::string value = flag.results().back();
    if (Options checked; !row.apply(checked, value)) {
      return usage_error(app, text("{} is \"{}\", but must be {}", row.flag, value, row.accepted));
    }
    setenv(row.variable, value.c_str(), 1);
  }
  if (command.empty()) return usage_error(app, "no program given; use: cudaguard run -- PROGRAM [ARGUMENT...]");
  drop_bad_variables();
  setenv(kLaunchedVariable, "1", 1);
  make_paths_absolute();
  if (!preload_library()) return kCannotGuard;
  const Options given = read_settings(environ).options;
  create_json_log(given.json);
  if (policy.status() == 0 && given.suppressions.empty()) return become(command);
  return supervise(std::string(base_name(command.front())), policy, [&] { return become(command); });
}

}  // namespace

std::string library_file() { return std::filesystem::path(private_file("../libcudaguard.so")).lexically_normal(); }

Action add_run(CLI::App& app) {
  app.prefix_command()->footer("Usage: cudaguard run [OPTIONS] -- PROGRAM [ARGUMENT...]");
  for (const OptionRow& row : option_rows()) {
    const std::string help = text("{} [{}; default: {}]", row.help, row.variable, row.default_value);
    CLI::Option* flag = row.value_name != nullptr
                            ? app.add_option(row.flag, CLI::callback_t(), help)->type_name(row.value_name)
                            : app.add_flag(row.flag, help);
    flag->take_last();
  }
  const auto policy = std::make_shared<FailurePolicy>();
  policy->add_options(app);
  return [&app, policy] {
    std::vector<std::string> words = app.remaining();
    if (words.empty()) words.emplace_back("--");
    // The parser hands what follows "--" to the parent.
    for (std::string& word : app.get_parent()->remaining()) words.push_back(std::move(word));
    return run(app, std::move(words), *policy);
  };
}

}  // namespace cudaguard::cli
