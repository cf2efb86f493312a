// The man page and shell completion, written from the command line's own definition.
#pragma once

#include <CLI/CLI.hpp>

namespace cudaguard::cli {

std::string man_page(const CLI::App& app);

// For bash. zsh reads it after `autoload bashcompinit && bashcompinit`.
std::string completion_script(const CLI::App& app);

}  // namespace cudaguard::cli
