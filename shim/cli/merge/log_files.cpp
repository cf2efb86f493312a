#include "cli/merge/log_files.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include <zlib.h>

#include "support/files.h"

namespace cudaguard::merge {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostNoticesInFile = 3;

// zlib passes a file that is not compressed through as it is.
class Log {
 public:
  explicit Log(const std::string& path) : file_(gzopen(path.c_str(), "re"), gzclose) {}

  ssize_t read(char* into, size_t most) const { return file_ ? gzread(file_.get(), into, most) : -1; }

  [[nodiscard]] bool is_damaged() const {
    int code = Z_OK;
    if (file_) gzerror(file_.get(), &code);
    return code == Z_BUF_ERROR || code == Z_DATA_ERROR;
  }

 private:
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

bool is_packed_otherwise(std::string_view start) {
  return starts_with_any(start, "\x28\xB5\x2F\xFD|\xFD\x37zXZ|BZh|PK\x03\x04");
}

// In a folder, text logs, checkpoints and other programs' JSON lie beside ours. One that is named as a log, and cannot
// be told from one, counts.
bool starts_as_log(const fs::path& path) {
  constexpr std::string_view kOwnStart = "{\"schema\":";
  std::string start(1 << 16, '\0');
  start.resize(std::max<ssize_t>(Log(path).read(start.data(), start.size()), 0));
  const std::string_view first_line = split(trim(without_byte_order_mark(start)), "\n").front();
  const bool is_ours = contains(first_line, "\"schema\"") && contains(start, "\"severity\"");
  const bool cannot_tell = kOwnStart.starts_with(first_line) || first_line.starts_with('\0') || is_wide_text(start) ||
                           is_packed_otherwise(start);
  return (first_line.starts_with('{') && (is_ours || first_line.starts_with(kOwnStart))) ||
         (cannot_tell && (path.extension() == ".jsonl" || path.stem().extension() == ".jsonl"));
}

const char* why_no_log(std::string_view start) {
  if (is_packed_otherwise(start)) return "compressed, and not with gzip; unpack it";
  return is_wide_text(start) ? "in UTF-16; save it as UTF-8"
                             : "not a log from --json or CUDAGUARD_JSON, with one finding a line";
}

std::vector<fs::path> logs_in(const fs::path& folder) {
  std::vector<fs::path> logs;
  for (const auto& entry : fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    if (std::error_code gone; entry.is_regular_file(gone) && starts_as_log(entry)) logs.push_back(entry);
  }
  std::ranges::sort(logs);
  return logs;
}

void read_log(const std::string& path, Merger& merger, Reading& reading) {
  std::map<Merger::Line, size_t> counts;
  std::vector<size_t> skipped;
  size_t number = 0;
  size_t last = 0;
  std::string start;
  const Log log(path);
  const auto read = [&](char* into, size_t most) { return log.read(into, most); };
  const bool readable = for_each_line(read, [&](std::string_view line) {
    if (++number == 1) start = line.substr(0, 16);
    if (trim(line).empty()) return;
    last = number;
    const Merger::Line kind = merger.add(line);
    counts[kind]++;
    if (kind == Merger::Line::not_json || kind == Merger::Line::not_a_finding) skipped.push_back(number);
  });
  if (log.is_damaged())
    return reading.problems.push_back(text("cannot read all of {}: it is cut short or damaged", path));
  if (!readable) {
    const std::string why = errno == EMSGSIZE
                                ? text("line {} is longer than the limit of {}", number + 1, binary_units(kLongestLine))
                                : std::strerror(errno);
    return reading.problems.push_back(text("cannot read {}: {}", path, why));
  }
  if (const size_t newer = counts[Merger::Line::newer_schema]; newer != 0) {
    reading.problems.push_back(
        text("{} has {} from a later cudaguard; read it with that one", path, counted(newer, "line")));
  }
  const bool only_torn = skipped.size() == 1 && counts[Merger::Line::not_json] == 1 && start.starts_with('{');
  if (counts[Merger::Line::taken] == 0 && !skipped.empty() && !only_torn)
    return reading.problems.push_back(text("{} is {}", path, why_no_log(start)));
  reading.logs++;
  reading.skipped_lines += skipped.size();
  for (size_t index = 0; index < std::min(skipped.size(), kMostNoticesInFile); index++) {
    reading.notices.push_back(
        text("{}:{}: skipped {}", path, skipped[index],
             skipped[index] == last ? "a torn last line" : "a line that is torn or is not a finding"));
  }
  if (skipped.size() > kMostNoticesInFile)
    reading.notices.push_back(text("{}: skipped {}", path, counted(skipped.size() - kMostNoticesInFile, "more line")));
}

}  // namespace

Reading read_logs(const std::vector<std::string>& paths, Merger& merger) {
  Reading reading;
  for (const std::string& path : paths) {
    std::error_code ignored;
    const std::vector<fs::path> logs =
        fs::is_directory(path, ignored) ? logs_in(path) : std::vector<fs::path>{path == "-" ? "/dev/stdin" : path};
    if (logs.empty()) reading.notices.push_back(text("{} holds no log; a run with no findings writes none", path));
    for (const fs::path& log : logs) {
      if (reading.files.insert(fs::is_regular_file(log, ignored) ? fs::canonical(log) : log).second)
        read_log(log, merger, reading);
    }
  }
  return reading;
}

}  // namespace cudaguard::merge
