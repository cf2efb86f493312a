#include "report/stack_text.h"

#include <algorithm>

#include "stack/names.h"
#include "stack/origin.h"
#include "support/files.h"
#include "support/text.h"

namespace cudaguard {
namespace {

using FrameIterator = std::vector<Frame>::const_iterator;

bool is_users(const Frame& frame) { return framework_of(frame).empty(); }

std::string function_text(const Frame& frame) {
  return frame.symbol.empty() ? "??" : printable(short_name(frame.symbol));
}

std::string location_text(const Frame& frame) {
  if (frame.file.empty()) return printable(text("{}+{:#x}", base_name(frame.object), frame.offset));
  std::string_view file = frame.file;
  constexpr std::string_view kPackages = "-packages/";
  if (const size_t at = file.rfind(kPackages); at != std::string_view::npos) file.remove_prefix(at + kPackages.size());
  if (const std::string here = working_folder() + "/"; file.starts_with(here)) file.remove_prefix(here.size());
  return printable(text("{}:{}", file, frame.line));
}

// The innermost Python frame names the operation best: `embedding`, not the dispatcher or `_call_impl`.
std::string folded_text(FrameIterator begin, FrameIterator end) {
  std::vector<std::string> frameworks;
  for (auto frame = begin; frame != end; ++frame) {
    std::string name = printable(framework_of(*frame));
    if (std::ranges::find(frameworks, name) == frameworks.end()) frameworks.push_back(std::move(name));
  }
  const auto python = std::find_if(begin, end, [](const Frame& frame) { return frame.object.empty(); });
  const auto named = std::find_if(std::reverse_iterator(end), std::reverse_iterator(begin),
                                  [](const Frame& frame) { return !frame.symbol.empty(); });
  std::string line = text("... {} in {}", counted(end - begin, "frame"), join(frameworks, ", "));
  if (python != end) return text("{}, through {}  {}", line, function_text(*python), location_text(*python));
  return named.base() != begin ? text("{}, through {}", line, function_text(*named)) : line;
}

}  // namespace

std::vector<StackLine> stack_lines(const std::vector<Frame>& frames, size_t most_frames) {
  constexpr size_t kWidestColumn = 48;
  const bool fold = std::ranges::any_of(frames, is_users);
  size_t column = 0;
  for (size_t index = 0, shown = 0; index < frames.size() && shown < most_frames; index++) {
    if (fold && !is_users(frames[index])) continue;
    shown++;
    if (const size_t width = function_text(frames[index]).size() + std::to_string(shown - 1).size();
        width <= kWidestColumn)
      column = std::max(column, width);
  }

  std::vector<StackLine> lines;
  size_t number = 0;
  for (auto frame = frames.begin(); frame != frames.end();) {
    if (number == most_frames) {
      lines.push_back({text("... {}", counted(frames.end() - frame, "outer frame"))});
      break;
    }
    if (fold && !is_users(*frame)) {
      const auto end = std::find_if(frame, frames.end(), is_users);
      if (end != frames.end()) lines.push_back({folded_text(frame, end)});
      frame = end;
    } else {
      lines.push_back(
          {text("#{:<{}}  {}", text("{} {}", number++, function_text(*frame)), column + 1, location_text(*frame)),
           fold});
      ++frame;
    }
  }
  return lines;
}

const Frame* users_frame(const std::vector<Frame>& frames) {
  const auto users = std::ranges::find_if(frames, is_users);
  if (users != frames.end()) return &*users;
  return frames.empty() ? nullptr : frames.data();
}

std::string place_text(const std::vector<Frame>& frames) {
  return frames.empty() ? "" : location_text(*users_frame(frames));
}

std::string place_text(const Stack* stack) { return place_text(call_path(stack).frames); }

const std::vector<Frame>& telling_stack(const Record& record) {
  for (const Record::Detail& detail : record.details) {
    if (record.at.frames.empty() && !detail.stack.frames.empty()) return detail.stack.frames;
  }
  return record.at.frames;
}

}  // namespace cudaguard
