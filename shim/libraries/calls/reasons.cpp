#include "libraries/calls/reasons.h"

#include <ifaddrs.h>
#include <net/if.h>

#include <atomic>
#include <cstdio>
#include <memory>
#include <set>
#include <utility>

#include "libraries/calls/evidence.h"
#include "support/lifetime.h"
#include "support/text.h"

namespace cudaguard {
namespace {

constexpr size_t kLongestReason = 2048;
constexpr int kErrorsOnly = 1;

enum class LogUser { nobody, guard, program };

struct Log {
  std::string_view function_prefix;
  std::string_view variable_prefix;
  std::atomic<LogUser> user{LogUser::nobody};
  std::atomic<const LibraryFunction*> borrowed_through{nullptr};
};

constinit std::array<Log, 2> logs{{{"cublasLt", "CUBLASLT"}, {"cusparse", "CUSPARSE"}}};

// Plain bytes, since the library may log while the thread ends, and nothing may be thrown through it.
struct Reasons {
  std::array<char, kLongestReason> logged{};
  std::array<char, kLongestReason> taken_from_cudnn{};
};

// The first message is the cause.
void on_log_message(int /*level*/, const char* /*function*/, const char* message) {
  if (message == nullptr || std::exchange(has_logged_reason, true)) return;
  std::snprintf(per_thread<Reasons>().logged.data(), kLongestReason, "%s", message);
}

Log* log_of(const LibraryFunction& function) {
  for (Log& log : logs) {
    if (function.symbol.starts_with(log.function_prefix)) return &log;
  }
  return nullptr;
}

bool is_set_up_by_variable(const Log& log) {
  const auto is_set = [&](const char* name) {
    return environment_value(text("{}_LOG_{}", log.variable_prefix, name).c_str()).has_value();
  };
  return is_set("LEVEL") || is_set("MASK") || is_set("FILE");
}

void set_up(const Log& log, const LibraryFunction& function, FILE* file, decltype(&on_log_message) callback, int mask) {
  const auto name = [&](const char* setting) { return text("{}LoggerSet{}", log.function_prefix, setting); };
  auto* set_file = sibling_function<int(FILE*)>(function, name("File"));
  auto* set_callback = sibling_function<int(decltype(callback))>(function, name("Callback"));
  auto* set_mask = sibling_function<int(int)>(function, name("Mask"));
  if (file == nullptr || set_file == nullptr || set_callback == nullptr || set_mask == nullptr) return;
  set_mask(0);
  if (set_file(file) != 0) return;
  set_callback(callback);
  set_mask(mask);
}

}  // namespace

void borrow_log(const LibraryFunction& function) {
  Log* log = log_of(function);
  if (log == nullptr || log->user.load(std::memory_order_relaxed) != LogUser::nobody) return;
  const LogUser user = is_set_up_by_variable(*log) ? LogUser::program : LogUser::guard;
  if (LogUser nobody = LogUser::nobody; !log->user.compare_exchange_strong(nobody, user) || user != LogUser::guard)
    return;
  log->borrowed_through = &function;
  // The library prints each message beside the callback, so it gets a stream that discards them.
  const auto discard = [](void*, const char*, size_t size) { return static_cast<ssize_t>(size); };
  set_up(*log, function, fopencookie(nullptr, "w", {.write = discard}), on_log_message, kErrorsOnly);
}

void return_log(const LibraryFunction& function) {
  Log* log = log_of(function);
  if (log == nullptr) return;
  log->user = LogUser::program;
  if (const LibraryFunction* through = log->borrowed_through.exchange(nullptr))
    set_up(*log, *through, stdout, nullptr, 0);
}

std::string reason_for_failure(const LibraryFunction& function) {
  auto& reasons = per_thread<Reasons>();
  const char* reason = has_logged_reason ? reasons.logged.data() : nullptr;
  if (function.library == Library::nccl) {
    if (auto* last_error = sibling_function<const char*(void*)>(function, "ncclGetLastError"))
      reason = last_error(nullptr);
  } else if (function.library == Library::cudnn) {
    if (auto* last_error = sibling_function<void(char*, size_t)>(function, "cudnnGetLastErrorString")) {
      last_error(reasons.taken_from_cudnn.data(), kLongestReason);
      reason = reasons.taken_from_cudnn.data();
    }
  }
  return reason != nullptr ? shortened(trim(reason), kLongestReason) : "";
}

void restore_cudnn_reason(char* message, size_t size) {
  auto& taken = per_thread<Reasons>().taken_from_cudnn;
  if (message != nullptr && size != 0 && message[0] == '\0') std::snprintf(message, size, "%s", taken.data());
  taken[0] = '\0';
}

// "Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 1000"
std::optional<std::pair<int64_t, int64_t>> ranks_on_one_gpu(std::string_view reason) {
  const auto first = number_after(reason, "Duplicate GPU detected : rank");
  const auto second = number_after(reason, "and rank");
  return first && second ? std::optional(std::pair(*first, *second)) : std::nullopt;
}

std::optional<MissingInterface> missing_interface(std::string_view reason) {
  if (!contains(reason, "no socket interface found")) return std::nullopt;
  ifaddrs* first = nullptr;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(getifaddrs(&first) == 0 ? first : nullptr, freeifaddrs);
  std::set<std::string> names;
  for (const ifaddrs* each = list.get(); each != nullptr; each = each->ifa_next) {
    const int family = each->ifa_addr != nullptr ? each->ifa_addr->sa_family : AF_UNSPEC;
    if ((family == AF_INET || family == AF_INET6) && (each->ifa_flags & IFF_UP) != 0) names.emplace(each->ifa_name);
  }
  return MissingInterface{environment_value("NCCL_SOCKET_IFNAME"), {names.begin(), names.end()}};
}

}  // namespace cudaguard
