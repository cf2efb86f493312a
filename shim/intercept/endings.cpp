#include "intercept/endings.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "diagnose/ending.h"
#include "intercept/real_functions.h"
#include "record/keeping.h"
#include "report/record.h"
#include "report/reporter.h"
#include "state/call.h"
#include "state/ending.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

std::atomic<pid_t> used_cuda_in{0};
RESET_BY_FORK std::atomic<bool> ended{false};
std::atomic<void (*)(int)> next_exit{nullptr};  // it may be another preload's

void say_last_words(bool failed) {
  if (!ended.exchange(true)) guarded([&] { report_ending(failed, used_cuda_in == this_process().pid); });
}

// The process may be anywhere, even inside malloc. A copy of it does the talking, and is given up if it sticks.
void say_last_words_in_a_copy(bool failed) {
  constexpr unsigned kPatienceSeconds = 10;
  const pid_t own = getpid();
  if (last_words_owed_by != own || ended) return;
  // With no exit signal, so the program gets no SIGCHLD; and with no fork handlers, so the guard's state is kept.
  const long copy = syscall(SYS_clone, 0, 0, 0, 0, 0);
  if (copy == 0) {
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, SIGALRM);
    sigprocmask(SIG_SETMASK, &others, nullptr);
    std::signal(SIGALRM, SIG_DFL);
    alarm(kPatienceSeconds);
    report_on_behalf_of(own);
    say_last_words(failed);
    syscall(SYS_exit_group, 0);
  }
  while (copy > 0 && syscall(SYS_wait4, copy, nullptr, __WALL, nullptr) < 0 && errno == EINTR) continue;
}

void on_fatal_signal(int signal) {
  // A handler that the program installed later may pass the signal on to this one, and expect to go on.
  if (struct sigaction current{}; sigaction(signal, nullptr, &current) != 0 || current.sa_handler != on_fatal_signal)
    return;
  say_last_words_in_a_copy(true);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Only a signal that would end the process anyway is caught. The first process of a container ignores those.
void catch_fatal_signals() {
  for (const int signal : {SIGABRT, SIGTERM}) {
    struct sigaction action {};
    if (getpid() == 1 || sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action = {};
    action.sa_handler = on_fatal_signal;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace

void watch_exit() {
  on_exit(
      [](int status, void* /*data*/) {
        say_last_words(status != 0);
        flight::record_exit(status);
      },
      nullptr);
  next_exit = reinterpret_cast<void (*)(int)>(real_dlsym(RTLD_NEXT, "_exit"));
  watch_sudden_endings = catch_fatal_signals;
}

void note_cuda_use() {
  if (pid_t none = 0; used_cuda_in.compare_exchange_strong(none, getpid())) report_bad_settings();
}

}  // namespace cudaguard

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void _exit(int status) {
  cudaguard::say_last_words_in_a_copy(status != 0);
  cudaguard::flight::record_exit(status);
  if (const auto next = cudaguard::next_exit.load()) next(status);
  for (;;) syscall(SYS_exit_group, status);
}

extern "C" [[gnu::visibility("default")]] void _Exit(int status) noexcept { _exit(status); }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
