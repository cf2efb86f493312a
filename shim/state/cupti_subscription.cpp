#include "state/cupti_subscription.h"

#include <dlfcn.h>

#include <atomic>
#include <cerrno>

#include "options/options.h"
#include "report/sink.h"
#include "state/startup.h"
#include "support/loaded_objects.h"
#include "support/text.h"

namespace cudaguard {
namespace {

std::atomic<bool> tried{false};
std::atomic<void*> library{nullptr};
std::atomic<CUpti_SubscriberHandle> subscriber{nullptr};
std::atomic<CUpti_CallbackFunc> callback{nullptr};
std::atomic<bool (*)()> start_stand_in{nullptr};

template <class Function>
Function* cupti_function(const char* symbol) {
  return reinterpret_cast<Function*>(dlsym(library, symbol));
}

std::string loaded_cupti() {
  for (const LoadedObject& object : loaded_objects()) {
    if (base_name(object.path).starts_with("libcupti")) return object.path;
  }
  return "";
}

// A CUPTI that is newer than the driver does not work.
void* open_cupti() {
  if (const std::string loaded = loaded_cupti(); !loaded.empty()) return dlopen(loaded.c_str(), RTLD_NOW | RTLD_NOLOAD);
  const std::string toolkit = environment_value("CUDA_HOME").value_or("/usr/local/cuda");
  const int major = known_driver_version() / 1000;
  for (const std::string& version : {text(".{}", major), text(".{}", major - 1), std::string(".11.8"), std::string()}) {
    for (const std::string& folder : {std::string(), toolkit + "/lib64/", toolkit + "/extras/CUPTI/lib64/"}) {
      if (void* opened = dlopen(text("{}libcupti.so{}", folder, version).c_str(), RTLD_NOW | RTLD_LOCAL)) return opened;
    }
  }
  dlerror();
  return nullptr;
}

bool subscribe(bool with_driver_calls) {
  if (tried.exchange(true)) return subscriber != nullptr;
  library = open_cupti();
  CUpti_SubscriberHandle handle = nullptr;
  if (library == nullptr ||
      cupti_function<decltype(cuptiSubscribe)>("cuptiSubscribe")(&handle, callback, nullptr) != CUPTI_SUCCESS) {
    return false;
  }
  const auto enable = cupti_function<decltype(cuptiEnableDomain)>("cuptiEnableDomain");
  enable(1, handle, CUPTI_CB_DOMAIN_RUNTIME_API);
  if (with_driver_calls) enable(1, handle, CUPTI_CB_DOMAIN_DRIVER_API);
  subscriber = handle;
  return true;
}

// A process that has CUPTI loaded, or that a tool was injected into, may want to profile.
bool subscribe_if_harmless() {
  if (const auto start = start_stand_in.load()) return options().cupti != CuptiUse::off && start();
  if (tried) return subscriber != nullptr;
  const std::string injected = environment_value("CUDA_INJECTION64_PATH").value_or(own_object().path);
  return options().cupti == CuptiUse::automatic && loaded_cupti().empty() && injected == own_object().path &&
         !is_under_nsight() && subscribe(false);
}

}  // namespace

void set_cupti_listener(CUpti_CallbackFunc listener) { callback = listener; }

void start_cupti_for_run(bool runtime_is_silent) {
  if (options().cupti != CuptiUse::on) {
    if (runtime_is_silent) subscribe_if_harmless();
  } else if (!tried && !subscribe(true)) {
    warn(text(
        "CUDAGUARD_CUPTI is on, but {}; going on without it",
        library == nullptr ? "libcupti.so is not on the library path or under CUDA_HOME" : "another tool has CUPTI"));
  }
}

bool start_cupti_after_error() { return subscribe_if_harmless(); }

void give_up_cupti() {
  if (options().cupti == CuptiUse::on) return;
  tried = true;
  if (CUpti_SubscriberHandle handle = subscriber.exchange(nullptr)) {
    cupti_function<decltype(cuptiUnsubscribe)>("cuptiUnsubscribe")(handle);
  }
}

void stand_in_for_cupti(bool (*start)()) { start_stand_in = start; }

void tell_cupti_listener(CUpti_CallbackId id, const void* details) {
  callback.load()(nullptr, CUPTI_CB_DOMAIN_RUNTIME_API, id, details);
}

bool is_under_nsight() {
  const std::string_view name = program_invocation_short_name;
  return name == "ncu" || name == "nv-nsight-cu-cli" || name == "nsys" ||
         environment_value("NV_COMPUTE_PROFILER_PERFWORKS_DIR");
}

}  // namespace cudaguard
