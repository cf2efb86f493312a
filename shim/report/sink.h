// Where text goes: the log, or standard error. The log is open only while it is written, so the host cannot close
// or reuse a descriptor of ours.
#pragma once

#include <string>
#include <string_view>

namespace cudaguard {

class Sink {
 public:
  Sink();
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  ~Sink();

  [[nodiscard]] bool wants_colour() const;
  void write(std::string_view words) const;

 private:
  int descriptor_;
  bool is_log_ = false;
};

// %p is the process id, %h the host, %q{VAR} a variable, and %% a percent sign.
std::string expand_path(std::string_view pattern);

}  // namespace cudaguard
