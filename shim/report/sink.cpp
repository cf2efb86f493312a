#include "report/sink.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <tuple>

#include "options/options.h"
#include "support/files.h"
#include "support/text.h"

namespace cudaguard {
namespace {

// A closed pipe or a file-size limit raises a signal that would kill the host.
bool write_all(int descriptor, std::string_view words) {
  sigset_t fatal;
  sigset_t before;
  sigemptyset(&fatal);
  sigaddset(&fatal, SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &fatal, &before);
  while (!words.empty()) {
    const ssize_t written = ::write(descriptor, words.data(), words.size());
    if (written <= 0 && errno != EINTR) break;
    words.remove_prefix(std::max<ssize_t>(written, 0));
  }
  if (const timespec no_wait{}; !words.empty() && (errno == EPIPE || errno == EFBIG)) {
    const int error = errno;
    sigtimedwait(&fatal, nullptr, &no_wait);
    errno = error;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return words.empty();
}

std::optional<struct stat> status_of(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 ? std::optional(status) : std::nullopt;
}

const std::optional<struct stat> kFirstStandardError = status_of(STDERR_FILENO);
const bool kStartedWithoutStandardError = !kFirstStandardError;

bool is_first_standard_error(int descriptor) {
  const auto now = status_of(descriptor);
  return now && kFirstStandardError && now->st_dev == kFirstStandardError->st_dev &&
         now->st_ino == kFirstStandardError->st_ino;
}

// pytest points standard error at a nameless file, which it drops if the test passes. It keeps a copy of the real one.
int past_capture() {
  const auto now = status_of(STDERR_FILENO);
  if (!now || !S_ISREG(now->st_mode) || now->st_nlink != 0 || is_first_standard_error(STDERR_FILENO))
    return STDERR_FILENO;
  for (const std::string& name : names_in_folder("/proc/self/fd")) {
    const auto copy = static_cast<int>(whole_number(name).value_or(-1));
    if (copy > STDERR_FILENO && is_first_standard_error(copy) && (fcntl(copy, F_GETFL) & O_ACCMODE) != O_RDONLY)
      return copy;
  }
  return STDERR_FILENO;
}

// Once standard error is closed, its number goes to the next file that the host opens, and a report would spoil that.
// A redirection is meant to outlive exec, so it is never close-on-exec.
int standard_error() {
  const bool is_another_file =
      kStartedWithoutStandardError || fileno(stderr) != STDERR_FILENO || fcntl(STDERR_FILENO, F_GETFD) != 0;
  return is_another_file ? -1 : past_capture();
}

// Appending alone is not atomic on NFS. A holder that is stopped must not stall the program, so the wait is bounded.
bool lock_briefly(int descriptor) {
  constexpr int kAttempts = 2000;
  flock whole{F_WRLCK, SEEK_SET};
  for (int attempt = 0; attempt < kAttempts; attempt++) {
    if (fcntl(descriptor, F_SETLK, &whole) == 0) return true;
    if (errno != EAGAIN && errno != EACCES) break;
    usleep(1000);
  }
  return false;
}

}  // namespace

Sink::Sink() : descriptor_(standard_error()) {
  if (options().log.empty()) return;
  const std::string path = expand_path(options().log);
  make_folder_for(path);
  // O_NONBLOCK: a named pipe with no reader must not hold up the program.
  const int log = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666);
  is_log_ = log >= 0;
  if (is_log_) descriptor_ = log;
  if (static std::atomic<bool> warned{false}; !is_log_ && !warned.exchange(true)) {
    const std::string reason = strerrordesc_np(errno);
    write(text("cudaguard: warning: cannot open the log {}: {}; using standard error\n", printable(path), reason));
  }
}

Sink::~Sink() {
  if (is_log_) close(descriptor_);
}

bool Sink::wants_colour() const { return cudaguard::wants_colour(descriptor_); }

bool wants_colour(int descriptor) {
  return isatty(descriptor) == 1 && environment_value("NO_COLOR").value_or("").empty() &&
         environment_value("TERM") != "dumb";
}

void warn(std::string_view problem) { Sink().write(text("cudaguard: warning: {}\n", printable(problem))); }

bool append_line(const std::string& path, std::string line, IfMissing if_missing) {
  const int file = open(
      path.c_str(), O_RDWR | O_APPEND | O_CLOEXEC | O_NONBLOCK | (if_missing == IfMissing::create ? O_CREAT : 0), 0666);
  if (file < 0) return false;
  const off_t size = lock_briefly(file) ? lseek(file, 0, SEEK_END) : -1;
  // A writer that was killed may have left half a line, which must not spoil this one.
  if (char last = '\n'; size > 0 && pread(file, &last, 1, size - 1) == 1 && last != '\n')
    line.insert(line.begin(), '\n');
  const bool written = write_all(file, line);
  const int error = errno;
  if (!written && size >= 0) std::ignore = ftruncate(file, size);
  close(file);
  errno = error;
  return written;
}

void make_folder_for(const std::string& path) {
  std::error_code opening_will_tell;
  std::filesystem::create_directories(folder_of(path), opening_will_tell);
}

void write_json(std::string line) {
  if (options().json == kStandardError) {
    write_all(standard_error(), line);
    return;
  }
  const std::string path = expand_path(options().json);
  make_folder_for(path);
  if (append_line(path, std::move(line), IfMissing::create)) return;
  if (static std::atomic<bool> warned{false}; !warned.exchange(true)) {
    warn(text("cannot write to {}: {}; it will lack findings", path, strerrordesc_np(errno)));
  }
}

void Sink::write(std::string_view words) const {
  if (!write_all(descriptor_, words) && is_log_) write_all(standard_error(), words);
}

std::string expand_path(std::string_view pattern) {
  std::string path;
  while (!pattern.empty()) {
    size_t length = 2;
    if (pattern.starts_with("%p")) {
      path += std::to_string(getpid());
    } else if (pattern.starts_with("%h")) {
      path += host_name();
    } else if (pattern.starts_with("%q{") && contains(pattern, "}")) {
      length = pattern.find('}') + 1;
      path += environment_value(std::string(pattern.substr(3, length - 4)).c_str()).value_or("");
    } else {
      length = pattern.starts_with("%%") ? 2 : 1;
      path += pattern.front();
    }
    pattern.remove_prefix(length);
  }
  return path;
}

}  // namespace cudaguard
