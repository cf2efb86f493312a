#pragma once

#include <string>
#include <vector>

#include "stack/symbols.h"

namespace cudaguard {

struct StackLine {
  std::string text;
  bool is_users = false;  // the user's own code, which should stand out
};

// One line a frame, but one line for each run of a framework's frames.
std::vector<StackLine> stack_lines(const std::vector<Frame>& frames, size_t most_frames);

// "file:line" of the user's innermost frame.
std::string place_text(const Stack* stack);

}  // namespace cudaguard
