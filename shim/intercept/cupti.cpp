#include "intercept/cupti.h"

#include <cupti_callbacks.h>

#include <optional>
#include <utility>

#include "diagnose/failures.h"
#include "diagnose/last_error.h"
#include "intercept/entry_points.h"
#include "state/cupti_subscription.h"
#include "state/driver_words.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

constinit thread_local int last_driver_failure = 0;

// A Call lives from CUPTI's entry callback to its exit callback.
struct OpenCall {
  std::optional<Call> call;
  uint32_t id = 0;
  const EntryPoint* entry = nullptr;
};

struct OpenCalls {
  OpenCall runtime;
  OpenCall driver;
  std::array<std::pair<const char*, const EntryPoint*>, 127> entries_by_name;
};

const EntryPoint* entry_for(OpenCalls& calls, const char* symbol, uint32_t id) {
  auto& cached = calls.entries_by_name.at(id % calls.entries_by_name.size());
  if (cached.first != symbol) cached = {symbol, find_entry_point(symbol)};
  return cached.second;
}

void observe_unknown(Call& call, int code) {
  guarded([&] {
    if (code != 0) return diagnose_call(call, {call.api, code}, [](Failure& /*failure*/) {});
    if (call.api == Api::runtime && this_thread.met_error) note_runtime_success(call.name);
  });
}

void on_api_call(void* /*data*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* details) {
  if (this_thread.busy || (domain != CUPTI_CB_DOMAIN_DRIVER_API && domain != CUPTI_CB_DOMAIN_RUNTIME_API)) return;
  const auto& data = *static_cast<const CUpti_CallbackData*>(details);
  const Api api = domain == CUPTI_CB_DOMAIN_DRIVER_API ? Api::driver : Api::runtime;
  auto& calls = per_thread<OpenCalls>();
  OpenCall& open = api == Api::driver ? calls.driver : calls.runtime;

  if (data.callbackSite == CUPTI_API_ENTER) {
    last_driver_failure = 0;
    if (!is_new_call(api) || data.functionName == nullptr) return;
    open.id = id;
    open.entry = entry_for(calls, data.functionName, id);
    // Of the runtime's internal functions, only those in the table are known to return an error code.
    if (open.entry == nullptr && data.functionName[0] == '_') return;
    const bool per_thread = open.entry != nullptr && open.entry->per_thread;
    if (this_thread.call == nullptr) forget_driver_words();
    open.call.emplace(open.entry != nullptr ? open.entry->name : data.functionName, api, per_thread, Origin{}, true);
  } else if (open.call && open.id == id && this_thread.call == &*open.call) {
    const int host_errno = errno;
    const bool has_status = data.functionReturnValue != nullptr && !contains(data.functionName, "CreateChannelDesc");
    const int code = has_status ? *static_cast<const int*>(data.functionReturnValue) : 0;
    if (open.entry != nullptr) {
      open.entry->observe(*open.call, code, data.functionParams);
    } else {
      observe_unknown(*open.call, code);
    }
    if (api == Api::driver) last_driver_failure = code;
    open.call.reset();
    errno = host_errno;
  }
}

}  // namespace

void listen_to_cupti() { set_cupti_listener(on_api_call); }

bool cupti_just_reported(int code) { return std::exchange(last_driver_failure, 0) == code; }

}  // namespace cudaguard
