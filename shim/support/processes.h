// What /proc says about a process.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace cudaguard {

std::string name_of_process(pid_t process);
pid_t parent_of(pid_t process);  // 0 if it is not known

// "cmdline" or "environ", as it was when the process started.
std::vector<std::string> process_list(pid_t process, const char* file);

}  // namespace cudaguard
