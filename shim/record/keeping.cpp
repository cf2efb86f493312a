#include "record/keeping.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "record/memory.h"
#include "support/helper_process.h"
#include "support/text.h"

namespace cudaguard::flight {
namespace {

RESET_BY_FORK std::atomic<bool> has_keeper{false};

}  // namespace

std::string start_keeper(const std::string& folder) {
  const int descriptor = memory().descriptor();
  if (descriptor < 0) return "this process has no memory that another can read";
  const std::vector<std::string> reply =
      ask_helper("keep-record", {text("/proc/{}/fd/{}", getpid(), descriptor), folder});
  has_keeper = !reply.empty() && reply[0].empty();
  return reply.empty() ? "its helper did not start" : reply[0];
}

void record_exit(int status) {
  constexpr int kMostNaps = 200;
  constexpr timespec kNap{0, 5'000'000};
  const Memory* record = process_instance<Memory>;
  if (record == nullptr || !record->is_own()) return;
  Header& header = record->header();
  header.exit_status = status & 0xFF;
  store(header.has_exited, 1);
  for (int naps = 0; has_keeper && naps < kMostNaps && load(header.exit_is_kept) == 0; naps++)
    syscall(SYS_nanosleep, &kNap, nullptr);
}

}  // namespace cudaguard::flight
