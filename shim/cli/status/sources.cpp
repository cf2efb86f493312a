#include "cli/status/sources.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <thread>

#include "record/memory.h"
#include "support/clock.h"
#include "support/files.h"
#include "support/processes.h"
#include "support/text.h"

namespace cudaguard::status {
namespace {

namespace fs = std::filesystem;
using namespace flight;
using namespace std::chrono_literals;

class OpenFile {
 public:
  // It may be a pipe, which must not hold us up.
  explicit OpenFile(const std::string& path) : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) throw BadRecord(text("cannot be opened: {}", std::strerror(errno)));
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

// The id that it has in its own container.
int64_t own_id_of(pid_t process) {
  const std::string status = read_file(text("/proc/{}/status", process), 4096);
  for (const std::string_view line : split(status, "\n")) {
    if (line.starts_with("NSpid:")) return whole_number(split(line, "\t").back()).value_or(process);
  }
  return process;
}

// A keeper, and a child that is about to call exec, hold a record that is not theirs.
std::optional<Sighting> live_record_of(pid_t process) {
  const std::string folder = text("/proc/{}/fd", process);
  for (const std::string& name : names_in_folder(folder)) {
    std::error_code gone;
    const std::string path = text("{}/{}", folder, name);
    if (!fs::read_symlink(path, gone).string().starts_with(text("/memfd:{}", kMemoryName))) continue;
    const OpenFile file(path);
    if (read_header(file.descriptor()).pid != own_id_of(process)) continue;
    return Sighting{read_record(file.descriptor()), Life::alive, process, this_instant()};
  }
  return std::nullopt;
}

// Once for all files, since a process that lives in a container looks dead from outside.
void wait_for_last_copy(int file) {
  static const Time deadline = now() + 3s;
  while (flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK && now() < deadline)
    std::this_thread::sleep_for(10ms);
}

Sighting kept_record(const std::string& path) {
  const OpenFile file(path);
  const Header first = read_header(file.descriptor());
  const bool is_here = text_in(first.boot_id) == boot_id();
  const bool is_alive = is_here && start_of_live_process(first.pid) == first.start_ticks;

  // The process's own memory is newer than the file.
  std::optional<Sighting> sighting = is_alive ? live_record_of(first.pid) : std::nullopt;
  if (!sighting || sighting->record.header.began_at != first.began_at) {
    // One that is dying has closed its descriptors some time before it is gone.
    if (is_here && first.is_gone == 0) wait_for_last_copy(file.descriptor());
    sighting = Sighting{read_record(file.descriptor())};
    const Header& header = sighting->record.header;
    sighting->life = header.is_gone != 0 ? Life::died : Life::last_seen;
    if (header.has_exited != 0) sighting->life = Life::exited;
    sighting->pid = header.pid;
    sighting->now = header.written_at;
  }
  sighting->file = path;
  return std::move(*sighting);
}

void visit_file(const std::string& path, const Visitor& visitor) try {
  visitor.found(kept_record(path));
} catch (const BadRecord& bad) {
  visitor.problem(text("{} {}", path, bad.what()));
}

}  // namespace

void visit_own_processes(const Visitor& visitor) {
  for (const std::string& name : names_in_folder("/proc")) {
    const auto process = static_cast<pid_t>(whole_number(name).value_or(0));
    if (struct stat status{};
        process == 0 || stat(("/proc/" + name).c_str(), &status) != 0 || status.st_uid != geteuid())
      continue;
    try {
      if (const auto sighting = live_record_of(process)) visitor.found(*sighting);
    } catch (const BadRecord& bad) {
      if (start_of_live_process(process)) visitor.problem(text("the record of process {} {}", process, bad.what()));
    }
  }
}

void visit_process(pid_t process, const Visitor& visitor) try {
  if (!start_of_live_process(process)) {
    visitor.problem(text("there is no process {}; a record outlives its process only with --record DIR", process));
  } else if (access(text("/proc/{}/fd", process).c_str(), R_OK) != 0) {
    visitor.problem(text("process {} is another user's, or has closed itself to debuggers", process));
  } else if (const auto sighting = live_record_of(process)) {
    visitor.found(*sighting);
  } else {
    visitor.problem(text(
        "process {} has no record: it is not guarded, has not used CUDA yet, or has closed the record's descriptor",
        process));
  }
} catch (const BadRecord& bad) {
  visitor.problem(text("the record of process {} {}", process, bad.what()));
}

void visit_path(const std::string& path, const Visitor& visitor) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return visit_file(path, visitor);
  std::vector<std::string> files;
  for (fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied, error), end;
       entry != end; entry.increment(error)) {
    if (entry->path().extension() == kFileEnding) files.push_back(entry->path());
  }
  if (error) visitor.problem(text("cannot read {}: {}", path, error.message()));
  if (!error && files.empty())
    visitor.problem(
        text("{} has no {} file; keep them with: cudaguard run --record DIR -- PROGRAM", path, kFileEnding));
  std::ranges::sort(files);
  for (const std::string& file : files) visit_file(file, visitor);
}

}  // namespace cudaguard::status
