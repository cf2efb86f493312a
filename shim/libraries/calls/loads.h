// Loads that fail, or will, because NVIDIA's libraries are from different releases.
#pragma once

#include "libraries/tables/installation.h"
#include "libraries/tables/libraries.h"

namespace cudaguard {

// `message` is the loader's. Programs catch a failed load and try another way, so the report waits for a failed exit.
void diagnose_failed_load(const std::string& path, const std::string& message);

// The same before cuDNN opens one of its parts: if that fails, cuDNN aborts.
void check_cudnn_parts(const std::string& cudnn_file);

// Among the loaded parts of the library, and those that it would open.
std::optional<Mix> mix_in_process(Library library);

}  // namespace cudaguard
