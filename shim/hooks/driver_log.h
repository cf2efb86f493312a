// The driver's log (CUDA 12.9 on): the words for failures that hooks see, and the only sight of those they miss.
#pragma once

#include <string>
#include <vector>

namespace cudaguard {

void listen_to_driver_log();

// What the driver has said on this thread during the current call.
std::vector<std::string> driver_words();
void forget_driver_words();

// Known without a CUDA call.
int logged_driver_version();

}  // namespace cudaguard
