#include "intercept/driver_log.h"

#include <algorithm>
#include <utility>

#include "diagnose/code_mismatch.h"
#include "diagnose/expected.h"
#include "diagnose/failures.h"
#include "gpu/driver.h"
#include "intercept/cupti.h"
#include "intercept/process.h"
#include "rules/device.h"
#include "rules/launch.h"
#include "stack/origin.h"
#include "state/cupti_subscription.h"
#include "state/driver_words.h"
#include "state/startup.h"

namespace cudaguard {
namespace {

std::atomic<int> architecture_without_code{0};

// "Returning 1 (CUDA_ERROR_INVALID_VALUE) from cuMemcpyDtoH_v2"
std::optional<Failure> failure_in(std::string_view line) {
  const auto code = line.starts_with("Returning ") ? number_after(line, "Returning ") : std::nullopt;
  if (!code || !contains(line, " from ")) return std::nullopt;
  const std::string_view symbol = line.substr(line.rfind(' ') + 1);
  return Failure{std::string(symbol.substr(0, symbol.find('_'))), "...", {Api::driver, static_cast<int>(*code)}};
}

// "Kernel (_Z3addPf) cannot be found in library"
std::string kernel_named_in(const std::vector<std::string>& lines) {
  constexpr std::string_view kLead = "Kernel (";
  const auto line = std::ranges::find_if(
      lines, [&](const std::string& each) { return each.starts_with(kLead) && contains(each, ")"); });
  return line != lines.end() ? line->substr(kLead.size(), line->find(')') - kLead.size()) : "";
}

void explain_from_words(Failure& failure) {
  const std::vector<std::string>& words = failure.driver_words;
  failure.is_launch = starts_with_any(failure.name, "cuLaunchKernel|cuLaunchCooperative");
  if (is_code_mismatch(failure.status.code) && architecture_without_code != 0) {
    failure.finding = explain_mismatch(
        {failure.status.code, kernel_named_in(words), std::nullopt, nullptr, architecture_without_code});
  } else if (failure.status.code == CUDA_ERROR_INVALID_DEVICE && failure.name != "cuInit") {
    failure.finding = bad_ordinal(std::nullopt, std::nullopt, current_device_view());
  } else if (failure.is_launch && !is_about_cuda_state(failure.status.code) && !words.empty()) {
    failure.finding = refused_launch(call_path(failure.stack).kernel_symbol, words.back());
  }
}

// The runtime's own line, with no "Returning" after it.
std::optional<Failure> ordinal_failure_in(std::string_view line) {
  const auto ordinal = number_after(line, "Invalid device number ");
  if (!ordinal) return std::nullopt;
  const auto last = number_after(line, " to ");
  const std::string api = call_path(capture_stack()).api;
  Failure failure{
      api.empty() ? "a runtime call" : api, text("device {}", *ordinal), {Api::runtime, CUDA_ERROR_INVALID_DEVICE}};
  failure.is_named = !api.empty();
  failure.finding = bad_ordinal(ordinal, last ? std::optional(*last + 1) : std::nullopt, current_device_view());
  return failure;
}

// CUDA 11 loads modules through a private interface, so without CUPTI this line is all there is to see.
std::optional<Failure> module_failure_in(std::string_view line) {
  const auto architecture = number_after(line, "No device code available for GPU ISA ");
  if (!architecture) return std::nullopt;
  architecture_without_code = static_cast<int>(*architecture);
  if (this_thread.call != nullptr || runtime_version(calling_file(capture_stack())) / 1000 != 11) return std::nullopt;
  if (environment_value("CUDA_MODULE_LOADING") == "EAGER" || call_path(capture_stack()).kernel_symbol.empty())
    return std::nullopt;
  Failure failure{"a launch", "", {Api::driver, CUDA_ERROR_NO_BINARY_FOR_GPU}};
  failure.is_named = false;
  failure.finding = explain_mismatch({.code = failure.status.code, .architecture = architecture_without_code});
  return failure;
}

void hear(std::string_view line) {
  std::optional<Failure> failure = failure_in(line);
  if (!failure) {
    record_driver_words(line);
    failure = module_failure_in(line);
  }
  // A driver hook has the arguments, and reports the failure itself. So has CUPTI, when it is asked for driver calls.
  if (this_thread.call != nullptr && this_thread.call->api == Api::driver) return;
  if (!failure) failure = ordinal_failure_in(line);
  if (!failure) return;

  failure->driver_words = driver_words();
  if (this_thread.call == nullptr) forget_driver_words();
  if (is_routine_reply(failure->name, failure->status.code, false) || cupti_just_reported(failure->status.code)) return;
  failure->stack = capture_stack();
  failure->may_query = false;
  if (!failure->finding) explain_from_words(*failure);
  conclude(std::move(*failure), this_thread.call);
}

// This may run under a lock of the driver's: nothing that it calls may call CUDA or fork.
void on_log_line(void* /*data*/, CUlogLevel level, char* message, size_t length) {
  if (this_thread.busy || level != CU_LOG_LEVEL_ERROR || message == nullptr) return;
  this_thread.in_driver_log = true;
  beside_host([&] { hear(trim({message, strnlen(message, length)})); });
  this_thread.in_driver_log = false;
}

}  // namespace

void listen_to_driver_log() {
  if (static std::atomic<bool> listening{false}; listening.exchange(true)) return;
  record_driver_version(driver_version());
  CUlogsCallbackHandle handle = nullptr;
  driver().register_log_callback(on_log_line, nullptr, &handle);
}

}  // namespace cudaguard

// The driver calls this during cuInit, even when the program reaches it past every hook.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {  // NOLINT(readability-identifier-naming)
  using namespace cudaguard;
  if (!guard_is_on()) return 1;
  guarded([] {
    note_cuda_use();
    listen_to_driver_log();
    if (this_thread.call == nullptr) start_cupti_for_run(false);
  });
  return 1;
}
