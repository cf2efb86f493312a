// One line on standard error that rewrites itself. It shows on a terminal only, and only once the work has lasted.
#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>
#include <utility>

#include "support/clock.h"
#include "support/text.h"

namespace cudaguard::cli {

class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  // `urgent` is for a step that may be long, which must not be left under the previous one's text.
  void show(std::string_view words, bool urgent = false) {
    if (!on_terminal_ || (now() < next_ && !urgent)) return;
    next_ = now() + std::chrono::milliseconds(100);
    winsize size{};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    std::cerr << kEraseLine << shortened(printable(words), size.ws_col > 10 ? size.ws_col - 4 : 76) << std::flush;
    shown_ = true;
  }

  void clear() {
    if (std::exchange(shown_, false)) std::cerr << kEraseLine << std::flush;
  }

 private:
  static constexpr const char* kEraseLine = "\r\x1b[K";
  bool on_terminal_ = isatty(STDERR_FILENO) == 1;
  bool shown_ = false;
  Time next_ = now();
};

}  // namespace cudaguard::cli
