// CUDA_VISIBLE_DEVICES, read as the driver reads it: entry by entry, up to the first that names no GPU.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpu/device.h"

namespace cudaguard {

enum class VisibilityFlaw {
  none,
  hides_on_purpose,  // empty, -1 and the like
  malformed,
  no_such_gpu,
  repeated,
};

struct Visibility {
  std::vector<std::string> entries;  // those that count, in the order that CUDA numbers them
  VisibilityFlaw flaw = VisibilityFlaw::none;
  std::string flawed_entry;
};

Visibility read_visibility(std::string_view value, const std::optional<std::vector<Device>>& installed);

// The numbers in a malformed value, as a well-formed one: "[0, 1]" gives "0,1".
std::string repaired_visibility(std::string_view value);

}  // namespace cudaguard
