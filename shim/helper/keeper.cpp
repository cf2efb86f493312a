// The keeper: see record/keeping.h.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <thread>

#include "helper/jobs.h"
#include "record/memory.h"
#include "support/clock.h"
#include "support/files.h"
#include "support/processes.h"
#include "support/text.h"

namespace cudaguard::helper {
namespace {

using namespace std::chrono_literals;
using flight::Header;

constexpr off_t kPageBytes = 4096;

Header header_of(int record) {
  Header header{};
  std::ignore = pread(record, &header, sizeof header, 0);
  return header;
}

// A process that calls exec keeps its id, and an id comes round again.
int create_file(const std::string& folder, const Header& header) {
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  for (int attempt = 1;; attempt++) {
    const std::string path = text("{}/{}-{}{}{}", folder, header.host.data(), header.pid,
                                  attempt > 1 ? text("-{}", attempt) : "", flight::kFileEnding);
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    if (file >= 0 || errno != EEXIST) return file;
  }
}

// Writes only the pages that have changed, and leaves holes where the record has them.
class Copier {
 public:
  Copier(int record, int file) : record_(record), file_(file) {}

  // False, with errno set, if the file did not take even the header.
  bool copy(bool is_gone) {
    Header header = header_of(record_);
    if (struct stat status{}; fstat(file_, &status) != 0 || status.st_size != flight::kRecordBytes) {
      written_.assign(flight::kRecordBytes / kPageBytes, hash_of({}));
      // The header takes its room first.
      if (ftruncate(file_, flight::kRecordBytes) != 0 || pwrite(file_, &header, sizeof header, 0) < 0) return false;
    }
    const bool had_changed = std::exchange(has_changed_, false);
    if (!copy_pages()) header.lacks |= static_cast<uint32_t>(flight::Lack::disk);
    header.is_gone = is_gone ? 1 : 0;
    header.written_at = flight::this_instant();
    header.written_at_unix_seconds = std::time(nullptr);
    if (pwrite(file_, &header, sizeof header, 0) != sizeof header) return false;
    if (const uint32_t yes = 1; header.has_exited != 0)
      std::ignore = pwrite(record_, &yes, sizeof yes, offsetof(Header, exit_is_kept));
    // Other hosts should see where a process has come to a stop.
    if (had_changed && !has_changed_ && header.has_exited == 0) fdatasync(file_);
    return true;
  }

 private:
  using Page = std::array<char, kPageBytes>;

  static size_t hash_of(const Page& page) { return std::hash<std::string_view>()({page.data(), page.size()}); }

  bool copy_pages() {
    bool is_whole = true;
    for (off_t at = kPageBytes; (at = lseek(record_, at, SEEK_DATA)) > 0; at += kPageBytes) {
      Page page{};
      std::ignore = pread(record_, page.data(), page.size(), at);
      const size_t hash = hash_of(page);
      size_t& written = written_.at(at / kPageBytes);
      if (hash == written) continue;
      has_changed_ = true;
      if (pwrite(file_, page.data(), page.size(), at) == kPageBytes) {
        written = hash;
      } else {
        is_whole = false;
      }
    }
    return is_whole;
  }

  int record_;
  int file_;
  std::vector<size_t> written_;
  bool has_changed_ = false;
};

// It must outlive whatever ends the job, and hold open none of the program's pipes.
void detach(int record, int file) {
  setsid();
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) std::signal(signal, SIG_IGN);
  std::ignore = chdir("/");
  for (const std::string& name : names_in_folder("/proc/self/fd")) {
    if (const int descriptor = std::stoi(name); descriptor != record && descriptor != file) close(descriptor);
  }
}

void follow(int record, Copier& copier) {
  const Header process = header_of(record);
  Time copied_at = now();
  for (; start_of_live_process(process.pid) == process.start_ticks; std::this_thread::sleep_for(20ms)) {
    const Header header = header_of(record);
    if (now() - copied_at < 250ms && header.has_exited == header.exit_is_kept) continue;
    copier.copy(false);
    copied_at = now();
  }
  copier.copy(true);
}

}  // namespace

void keep_record(const Fields& request) {
  std::signal(SIGXFSZ, SIG_IGN);
  const int record = open(request.at(0).c_str(), O_RDWR);
  const int file = record >= 0 ? create_file(request.at(1), header_of(record)) : -1;
  Copier copier(record, file);
  if (file < 0 || !copier.copy(false)) return send({std::strerror(errno)});
  // A reader that finds the process dead waits for this lock, and so for the last copy.
  flock(file, LOCK_EX | LOCK_NB);
  if (const pid_t keeper = fork(); keeper != 0) return send({keeper > 0 ? "" : std::strerror(errno)});
  detach(record, file);
  follow(record, copier);
}

}  // namespace cudaguard::helper
