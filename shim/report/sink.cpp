#include "report/sink.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>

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
    sigtimedwait(&fatal, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return words.empty();
}

}  // namespace

Sink::Sink() : descriptor_(STDERR_FILENO) {
  if (options().log.empty()) return;
  const std::string path = expand_path(options().log);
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

bool Sink::wants_colour() const {
  return isatty(descriptor_) == 1 && environment_value("NO_COLOR").value_or("").empty() &&
         environment_value("TERM") != "dumb";
}

void Sink::write(std::string_view words) const {
  if (!write_all(descriptor_, words) && is_log_) write_all(STDERR_FILENO, words);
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
