// The intercepted call that a thread is inside.
#pragma once

#include <cerrno>
#include <memory>
#include <utility>

#include "gpu/errors.h"
#include "report/finding.h"
#include "support/spare_stack.h"

namespace cudaguard {

// A failed call, from whichever source.
struct Failure {
  std::string name;
  std::string arguments;
  Status status;
  const Stack* stack = nullptr;
  std::vector<std::string> driver_words{};
  bool is_named = true;   // false if `name` only describes a call that was not seen
  bool may_query = true;  // false in the driver's log callback, which must make no CUDA call
  bool is_launch = false;
  bool needs_no_report = false;
  std::optional<Finding> finding{};
};

struct Origin {
  const void* caller = nullptr;
  bool linked = false;  // through an export, not through a pointer that was looked up
};

struct Call;

// Trivial, so it is there in destructors and before constructors.
struct ThreadFlags {
  Call* call;          // the innermost one under way
  bool in_driver_log;  // the driver may hold a lock, so nothing may call it
  bool met_error;      // until it has, there is no last error to follow
  bool busy;           // cudaguard's own code is running: its CUDA calls and their log lines are not the program's
};
inline constinit thread_local ThreadFlags this_thread{};

// Outside a call, this may be a signal handler.
inline bool may_ask_driver() { return this_thread.call != nullptr && !this_thread.in_driver_log; }

struct Call {
  Call(const char* name, Api api, bool per_thread, Origin origin, bool is_observed)
      : name(name),
        api(api),
        per_thread(per_thread),
        is_observed(is_observed),
        origin(origin),
        outer(std::exchange(this_thread.call, this)) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { this_thread.call = outer; }

  // The runtime function, if this driver call was made by one.
  Call& outermost() { return outer != nullptr ? *outer : *this; }

  // A runtime call's driver call failed. That is reported only if the runtime's own fails too. The first is the
  // cause; later ones come from the runtime's clean-up.
  void adopt(Failure inner) {
    if (!inner_failure || !inner_failure->finding) inner_failure = std::make_unique<Failure>(std::move(inner));
  }

  const char* name;
  Api api;
  bool per_thread;           // a null stream means the thread's own
  bool is_observed;          // CUPTI shows it only once it is over, too late to add to it or change it
  bool is_reported = false;  // what is wrong with it was reported before it was made
  Origin origin;
  Call* outer;
  std::unique_ptr<Failure> inner_failure;
};

inline Call& current_call() { return *this_thread.call; }

// Whether a call of this API is the program's, and not a second sight of one that is being handled.
inline bool is_new_call(Api api) {
  const Call* current = this_thread.call;
  return !this_thread.busy && (current == nullptr || (current->api == Api::runtime && api == Api::driver));
}

class Busy {
 public:
  explicit Busy(bool busy = true) : before_(std::exchange(this_thread.busy, busy)) {}
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
  ~Busy() { this_thread.busy = before_; }

 private:
  bool before_;
};

void count_own_fault(const std::exception& fault);

// A failure in cudaguard's own code costs the report, never the program.
template <class Action>
void contained(const Action& action) {
  try {
    action();
  } catch (const std::exception& fault) {  // not catch (...), which would also stop a thread's cancellation
    count_own_fault(fault);
  }
}

// Runs cudaguard's own code.
template <class Action>
void guarded(const Action& action) {
  const Busy busy;
  with_enough_stack([&] { contained(action); });
}

// The same, in the middle of the program's own code, which may go on to read errno.
template <class Action>
void beside_host(const Action& action) {
  const int host_errno = errno;
  guarded(action);
  errno = host_errno;
}

}  // namespace cudaguard
