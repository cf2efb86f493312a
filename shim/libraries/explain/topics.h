// The statuses of NVIDIA's libraries, and what the loader says when their files do not fit together.
#pragma once

#include <optional>

#include "cli/explain/topic.h"

namespace cudaguard::explain {

// The `number` of a topic of the kind loader_message.
enum class LoaderMessage { undefined_symbol, missing_version, missing_file, cudnn_part };

std::optional<Topic> loader_message_in(std::string_view line);

// "cuBLAS error 15", "NCCL Error 5". `spaced` is in lower case, with one space between words.
std::optional<Topic> numbered_status_in(std::string_view spaced);

std::string library_status_page(std::string_view name);
std::string loader_message_page(const Topic& topic);

}  // namespace cudaguard::explain
