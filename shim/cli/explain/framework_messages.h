// What frameworks print in their own words, with no CUDA error in the line.
#pragma once

#include <optional>

#include "cli/explain/topic.h"

namespace cudaguard::explain {

std::optional<Topic> framework_message_in(std::string_view line);
std::string framework_message_page(const Topic& topic);

}  // namespace cudaguard::explain
