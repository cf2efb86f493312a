#pragma once

#include <string>
#include <vector>

#include "report/record.h"

namespace cudaguard {

struct StackLine {
  std::string text;
  bool is_users = false;  // the user's own code, which should stand out
};

// One line a frame, but one line for each run of a framework's frames.
std::vector<StackLine> stack_lines(const std::vector<Frame>& frames, size_t most_frames);

// The user's innermost frame, or else the innermost. Null if there are none.
const Frame* users_frame(const std::vector<Frame>& frames);

// "file:line" of that frame.
std::string place_text(const std::vector<Frame>& frames);
std::string place_text(const Stack* stack);

// The finding's own stack; for one that has none, such as a leak, the first in its details.
const std::vector<Frame>& telling_stack(const Record& record);

}  // namespace cudaguard
