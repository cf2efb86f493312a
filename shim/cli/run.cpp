// `cudaguard run` sets the environment and becomes the program, so signals and the exit status are the program's own.
#include <unistd.h>

#include <cstring>
#include <iostream>

#include "cli/commands.h"
#include "options/options.h"
#include "support/files.h"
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
  const std::string library = std::filesystem::path(private_file("../libcudaguard.so")).lexically_normal();
  if (access(library.c_str(), R_OK) != 0) {
    std::cerr << text("cudaguard: cannot read {}: {}\n", printable(library), std::strerror(errno));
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
    std::cerr << text("cudaguard: warning: {}\n", printable(complaint.message));
    unsetenv(complaint.variable.c_str());
  }
}

int run(const CLI::App& app, std::vector<std::string> command) {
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
  // Children may start in other folders.
  if (const std::string log = read_settings(environ).options.log; !log.empty()) setenv("CUDAGUARD_LOG", log.c_str(), 1);
  if (!preload_library()) return kCannotGuard;

  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const int error = errno;
  std::cerr << text("cudaguard: cannot run {}: {}\n", printable(command.front()), std::strerror(error));
  return error == ENOENT ? kNotFound : kCannotExecute;
}

}  // namespace

void add_run(CLI::App& app, int& status) {
  CLI::App* command = app.add_subcommand("run", "Run a program, and all its child processes, under the guard");
  command->prefix_command()->footer("Usage: cudaguard run [OPTIONS] -- PROGRAM [ARGUMENT...]");
  for (const OptionRow& row : option_rows()) {
    const std::string help = text("{} [{}; default: {}]", row.help, row.variable, row.default_value);
    CLI::Option* flag = row.value_name != nullptr
                            ? command->add_option(row.flag, CLI::callback_t(), help)->type_name(row.value_name)
                            : command->add_flag(row.flag, help);
    flag->take_last();
  }
  // The parser hands what follows "--" to the parent.
  app.final_callback([&app, command, &status] {
    if (!command->parsed()) return;
    std::vector<std::string> words = command->remaining();
    if (words.empty()) words.emplace_back("--");
    for (std::string& word : app.remaining()) words.push_back(std::move(word));
    status = run(*command, std::move(words));
  });
}

}  // namespace cudaguard::cli
