#include "support/processes.h"

#include "support/files.h"
#include "support/text.h"

namespace cudaguard {

std::string name_of_process(pid_t process) { return std::string(trim(read_file(text("/proc/{}/comm", process), 64))); }

pid_t parent_of(pid_t process) {
  return static_cast<pid_t>(number_after(read_file(text("/proc/{}/status", process), 1024), "\nPPid:").value_or(0));
}

std::vector<std::string> process_list(pid_t process, const char* file) {
  constexpr size_t kLongest = 256 << 10;
  const std::string all = read_file(text("/proc/{}/{}", process, file), kLongest);
  const std::vector<std::string_view> items = split(all, {"\0", 1});
  return {items.begin(), items.end() - (items.back().empty() ? 1 : 0)};
}

}  // namespace cudaguard
