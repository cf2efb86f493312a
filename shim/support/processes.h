// What /proc says about a process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cudaguard {

std::string name_of_process(pid_t process);
pid_t parent_of(pid_t process);  // 0 if it is not known

// In clock ticks since boot. None if there is no such process, or if it has ended.
std::optional<uint64_t> start_of_live_process(pid_t process);

// Tells one boot of one host from any other.
std::string boot_id();

// "cmdline" or "environ", as it was when the process started.
std::vector<std::string> process_list(pid_t process, const char* file);

}  // namespace cudaguard
