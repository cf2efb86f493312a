// --record: a process of its own, the keeper, copies the record to a file. So a slow or full disk cannot reach the
// program, and the last copy is made after the program has died, however it did.
#pragma once

#include <string>

namespace cudaguard::flight {

// Returns what went wrong, or nothing.
std::string start_keeper(const std::string& folder);

// Gives the keeper a moment, since the end of a container's program is the keeper's too. Safe in a signal handler.
void record_exit(int status);

}  // namespace cudaguard::flight
