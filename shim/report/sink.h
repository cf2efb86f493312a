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

bool wants_colour(int descriptor);

// About cudaguard's own settings; not a finding.
void warn(std::string_view problem);

// Many processes may share the file. The line goes in whole or not at all; false, with errno set, if not at all.
enum class IfMissing { create, fail };
bool append_line(const std::string& path, std::string line, IfMissing if_missing);

void make_folder_for(const std::string& path);

// To CUDAGUARD_JSON.
void write_json(std::string line);

// %p is the process id, %h the host, %q{VAR} a variable, and %% a percent sign.
std::string expand_path(std::string_view pattern);

}  // namespace cudaguard
