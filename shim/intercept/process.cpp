#include "intercept/process.h"

#include <unistd.h>

#include <cstdlib>

#include "frameworks/table.h"
#include "intercept/cupti.h"
#include "intercept/gpu_core.h"
#include "intercept/real_functions.h"
#include "options/checkers.h"
#include "state/call.h"
#include "state/cupti_subscription.h"
#include "state/launch_queues.h"
#include "state/startup.h"
#include "support/lifetime.h"
#include "support/loaded_objects.h"
#include "support/processes.h"

namespace cudaguard {
namespace {

constexpr const char* kInjection = "CUDA_INJECTION64_PATH";

bool is_selected() { return options().only.empty() || selects(options().only, process_list(getpid(), "cmdline")); }

// With a tool injected, the driver writes no core dump, and Nsight Compute refuses to start.
void arrange_injection() {
  const std::string dumps = environment_value("CUDA_ENABLE_COREDUMP_ON_EXCEPTION").value_or("0");
  if (dumps != "1" && !options().gpu_core && !is_under_nsight())
    return set_environment(kInjection, own_object().path.c_str(), false);
  if (environment_value(kInjection) == own_object().path) set_environment(kInjection, nullptr, true);
}

void arrange_launch_queues() {
  if (const char* scale = wanted_queue_scale()) set_environment(kQueueScale, scale, true);
}

void turn_off_pools() {
  for (const Framework& framework : frameworks()) {
    if (!framework.pool.off_switch.empty()) set_environment(std::string(framework.pool.off_switch).c_str(), "1", true);
  }
}

void before_fork() {
  if (startup() != nullptr && !forked_after_startup()) guarded([] { record_fork(capture_history_stack()); });
}

bool start_guard() {
  // Even when the guard is off, its exports keep state to forward calls with.
  pthread_atfork(before_fork, nullptr, ForkAction::run_all);
  if (!options().enabled || !is_selected()) return false;
  active_checkers = checkers_for(options());
  listen_to_cupti();
  arrange_injection();
  arrange_launch_queues();
  if (options().gpu_core) ask_for_core_dump();
  if (options().no_pool) turn_off_pools();
  watch_exit();
  return true;
}

}  // namespace

bool start_guard_once() {
  static const bool on = [] {
    bool started = false;
    const int host_errno = errno;
    guarded([&] { started = start_guard(); });
    errno = host_errno;
    return started;
  }();
  guard_is_running.store(on, std::memory_order_release);
  return on;
}

}  // namespace cudaguard
