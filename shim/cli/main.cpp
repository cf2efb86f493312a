#include <iostream>

#include "cli/commands.h"
#include "support/text.h"

namespace cudaguard::cli {

int usage_error(const CLI::App& app, const std::string& problem) {
  const std::string command = app.get_parent() != nullptr ? "cudaguard " + app.get_name() : "cudaguard";
  std::cerr << text("cudaguard: {}\nSee '{} --help'.\n", printable(problem), command);
  return kUsageError;
}

std::string unknown_word(const CLI::App& app, const std::string& word) {
  const bool is_flag = word.starts_with('-');
  std::vector<std::string> known;
  if (is_flag) {
    for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
  } else {
    for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  }
  const std::string typed = word.substr(0, word.find('='));
  const std::string problem = text("unknown {} {}", is_flag ? "flag" : "command", typed);
  if (const auto meant = closest_match(typed, known)) return text("{}; did you mean {}?", problem, *meant);
  return is_flag ? problem : text("{}; to guard a program, use: cudaguard run -- {}", problem, word);
}

namespace {

int run_command_line(int count, char** arguments) {
  CLI::App app("Says what failed in a CUDA program, why, where, and how to fix it.", "cudaguard");
  app.set_version_flag("--version", "cudaguard " CUDAGUARD_VERSION);
  app.prefix_command()->require_subcommand(0, 1);
  int status = 0;
  add_run(app, status);
  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return usage_error(app.get_subcommands().empty() ? app : *app.get_subcommands().front(), error.what());
  }
  if (!app.get_subcommands().empty()) return status;
  return usage_error(app, app.remaining().empty() ? "no command given" : unknown_word(app, app.remaining().front()));
}

}  // namespace
}  // namespace cudaguard::cli

int main(int count, char** arguments) try {
  return cudaguard::cli::run_command_line(count, arguments);
} catch (const std::exception& error) {
  std::cerr << "cudaguard: " << error.what() << '\n';
  return 1;
}
