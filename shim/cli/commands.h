#pragma once

#include <CLI/CLI.hpp>

namespace cudaguard::cli {

constexpr int kUsageError = 2;

// Each adds a subcommand, whose callback leaves its exit status in `status`.
void add_run(CLI::App& app, int& status);

// Prints the problem and how to get help. Returns kUsageError.
int usage_error(const CLI::App& app, const std::string& problem);

// "unknown flag --lgo; did you mean --log?"
std::string unknown_word(const CLI::App& app, const std::string& word);

}  // namespace cudaguard::cli
