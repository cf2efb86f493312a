#include "intercept/startup_calls.h"

#include "diagnose/failures.h"
#include "diagnose/static_runtime.h"
#include "frameworks/table.h"
#include "gpu/driver.h"
#include "intercept/driver_log.h"
#include "intercept/driver_output.h"
#include "intercept/endings.h"
#include "intercept/gpu_core.h"
#include "intercept/look_ups.h"
#include "intercept/newer_functions.h"
#include "rules/driver.h"
#include "state/cupti_subscription.h"
#include "state/startup.h"
#include "support/address.h"

namespace cudaguard {
namespace {

// Runtimes before 13 check some arguments themselves, and tell neither the driver nor its log.
constexpr int kFirstRuntimeThatLogs = 13000;
constexpr int kFirstDriverWithLog = 12090;

std::atomic<bool> silent_static_runtime{false};

void report_old_driver(int driver_version, int runtime_version) {
  Failure failure{current_call().name, "", {Api::runtime, cudaErrorInsufficientDriver}, capture_stack()};
  failure.finding = old_driver(driver_path(), driver_version, runtime_version);
  failure.finding->call = text("cuDriverGetVersion() -> {}", driver_version);
  conclude(std::move(failure), current_call().outer);
}

}  // namespace

void StartupCalls::after(const ProcAddress& request, Status status) {
  current_call().is_reported = true;  // a look-up that fails is a reply
  if (request.name == nullptr || current_call().is_observed) return;
  note_look_up(request.name, request.version);
  if (!status.ok() || request.function == nullptr) return;
  const bool per_thread = (request.flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0;
  *request.function = wrap_driver_function(request.name, request.version, per_thread, *request.function);
}

// A runtime looks up the driver's functions, asks for its version, and gives up without a word if that is too low.
void StartupCalls::after(const DriverVersion& query, Status status) {
  note_cuda_use();
  const std::optional<int> starting = take_starting_runtime_version();
  if (!status.ok() || !starting) return;
  const int wanted = *starting;
  const auto runtime = object_at(address_of(current_call().origin.caller));
  if (!runtime) return;
  record_runtime(runtime->path, wanted);
  if (*query.version / 1000 < wanted / 1000) {
    if (holds_runtime(*runtime)) report_old_driver(*query.version, wanted);
    return;
  }
  const bool in_program = !base_name(runtime->path).starts_with("libcudart") && !is_framework(runtime->path);
  if (in_program && (wanted < kFirstRuntimeThatLogs || *query.version < kFirstDriverWithLog)) {
    silent_static_runtime = true;
  }
}

void StartupCalls::before(const Init& /*init*/) {
  note_cuda_use();
  if (!current_call().is_observed) listen_to_driver_log();
}

void StartupCalls::after(const Init& /*init*/, Status status) {
  if (status.ok()) listen_to_driver_output();
  if (status.ok() && !current_call().is_observed) record_newer_imports();
  if (status.ok() && !current_call().is_observed) start_cupti_for_run(silent_static_runtime);
}

void StartupCalls::after(const CreateContext& /*creation*/, Status status) {
  if (static std::atomic<bool> seen{false}; status.ok() && !seen.exchange(true)) await_core_dump();
}

}  // namespace cudaguard
