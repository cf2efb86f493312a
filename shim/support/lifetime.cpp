#include "support/lifetime.h"

#include <unistd.h>

#include <cstdlib>
#include <cstring>

// The linker defines these.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,modernize-avoid-c-arrays)
extern "C" char __start_cudaguard_reset_by_fork[];
extern "C" char __stop_cudaguard_reset_by_fork[];
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,modernize-avoid-c-arrays)

namespace cudaguard {
namespace {

// So that the section exists in every program that links this.
[[gnu::used]] RESET_BY_FORK char placeholder = 0;

constinit ForkAction zero_flags([] {
  std::memset(__start_cudaguard_reset_by_fork, 0, __stop_cudaguard_reset_by_fork - __start_cudaguard_reset_by_fork);
});
constinit std::atomic<ForkAction*> latest_action{&zero_flags};

struct ExitHandler {
  void (*run)();
  pid_t process;
};

}  // namespace

void ForkAction::enlist() {
  if (is_enlisted_.exchange(true)) return;
  while (!latest_action.compare_exchange_weak(next_, this)) continue;
}

void ForkAction::run_all() {
  for (const ForkAction* each = latest_action; each != nullptr; each = each->next_) each->action_();
}

void at_exit_of_this_process(void (*handler)()) {
  const auto run = [](int /*status*/, void* data) {
    const std::unique_ptr<ExitHandler> registered(static_cast<ExitHandler*>(data));
    if (registered->process == getpid()) registered->run();
  };
  on_exit(run, new ExitHandler{handler, getpid()});
}

}  // namespace cudaguard
