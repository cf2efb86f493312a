#include "support/processes.h"

#include "support/files.h"
#include "support/text.h"

namespace cudaguard {

std::string name_of_process(pid_t process) { return std::string(trim(read_file(text("/proc/{}/comm", process), 64))); }

pid_t parent_of(pid_t process) {
  return static_cast<pid_t>(number_after(read_file(text("/proc/{}/status", process), 1024), "\nPPid:").value_or(0));
}

std::optional<uint64_t> start_of_live_process(pid_t process) {
  constexpr size_t kThreads = 17;
  constexpr size_t kStart = 19;
  const std::string line = read_file(text("/proc/{}/stat", process), 2048);
  const std::vector<std::string_view> fields = split(trim(std::string_view(line).substr(line.rfind(')') + 1)), " ");
  // The first thread shows as a zombie once it has ended, though others may go on.
  if (fields.size() <= kStart || (starts_with_any(fields[0], "Z|X") && whole_number(fields[kThreads]) <= 1))
    return std::nullopt;
  return whole_number(fields[kStart]);
}

std::string boot_id() { return std::string(trim(read_file("/proc/sys/kernel/random/boot_id", 64))); }

std::vector<std::string> process_list(pid_t process, const char* file) {
  constexpr size_t kLongest = 256 << 10;
  const std::string all = read_file(text("/proc/{}/{}", process, file), kLongest);
  const std::vector<std::string_view> items = split(all, {"\0", 1});
  return {items.begin(), items.end() - (items.back().empty() ? 1 : 0)};
}

}  // namespace cudaguard
