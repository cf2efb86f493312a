#include "hooks/process.h"

#include <dlfcn.h>

#include <cstdlib>

#include "hooks/call.h"
#include "hooks/gpu_core.h"
#include "hooks/held.h"
#include "hooks/real_functions.h"
#include "options/options.h"
#include "report/reporter.h"
#include "rules/deep.h"
#include "state/startup.h"
#include "support/lifetime.h"
#include "support/loaded_objects.h"
#include "support/processes.h"

namespace cudaguard {
namespace {

constexpr const char* kInjection = "CUDA_INJECTION64_PATH";

std::atomic<pid_t> used_cuda_in{0};

bool is_selected() { return options().only.empty() || selects(options().only, process_list(getpid(), "cmdline")); }

// With a tool injected, the driver writes no core dump, and Nsight Compute refuses to start.
void arrange_injection() {
  const std::string dumps = environment_value("CUDA_ENABLE_COREDUMP_ON_EXCEPTION").value_or("0");
  if (dumps != "1" && !options().gpu_core && !is_under_nsight())
    return set_environment(kInjection, own_object().path.c_str(), false);
  if (environment_value(kInjection) == own_object().path) set_environment(kInjection, nullptr, true);
}

void before_fork() {
  if (startup() != nullptr && !forked_after_startup()) guarded([] { record_fork(capture_history_stack()); });
}

void at_exit(int status, void* /*data*/) {
  guarded([&] {
    release_held_at_exit(status);
    if (const auto leaks =
            options().leaks ? check_leaks(usage_by_site([](const Allocation&) { return true; })) : std::nullopt)
      report(*leaks);
    report_summary(used_cuda_in == getpid());
  });
}

bool start_guard() {
  // Even when the guard is off, its exports keep state to forward calls with.
  pthread_atfork(before_fork, nullptr, [] { fork_generation++; });
  if (!options().enabled || !is_selected()) return false;
  arrange_injection();
  if (options().gpu_core) ask_for_core_dump();
  if (options().no_pool) set_environment("PYTORCH_NO_CUDA_MEMORY_CACHING", "1", true);
  // Registered before the program's handlers and destructors, so it runs after them.
  on_exit(at_exit, nullptr);
  return true;
}

[[gnu::constructor]] void on_load() { guard_is_on(); }

}  // namespace

bool guard_is_on() {
  static const bool on = [] {
    bool started = false;
    const int host_errno = errno;
    guarded([&] { started = start_guard(); });
    errno = host_errno;
    return started;
  }();
  return on;
}

bool is_under_nsight() {
  const std::string_view name = program_invocation_short_name;
  return name == "ncu" || name == "nv-nsight-cu-cli" || name == "nsys" ||
         environment_value("NV_COMPUTE_PROFILER_PERFWORKS_DIR");
}

void note_cuda_use() {
  if (pid_t none = 0; used_cuda_in.compare_exchange_strong(none, getpid())) report_bad_settings();
}

void set_environment(const char* variable, const char* value, bool replace) {
  if (value == nullptr) {
    reinterpret_cast<decltype(&unsetenv)>(real_dlsym(RTLD_NEXT, "unsetenv"))(variable);
  } else {
    reinterpret_cast<decltype(&setenv)>(real_dlsym(RTLD_NEXT, "setenv"))(variable, value, replace ? 1 : 0);
  }
}

}  // namespace cudaguard
