#pragma once

#include <optional>
#include <string>

namespace cudaguard {

// A field is empty where the dump does not say.
struct CoreDump {
  int error = 0;  // what CUDA calls would have returned
  std::string exception;
  std::string kernel_symbol;
  std::string block;
  std::string thread;
  std::string source_line;
};

std::optional<CoreDump> read_core_dump(const std::string& path);

}  // namespace cudaguard
