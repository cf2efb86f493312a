// What has stood still, and for how long.
#pragma once

#include <map>

#include "record/activity.h"
#include "support/text.h"

namespace cudaguard {

struct StuckStream {
  uint32_t number;
  std::vector<flight::WorkEntry> current;
};

// Some of these streams' current work, or a thread's call of NCCL. With both, a thread's call that may load a kernel,
// and the work that it may be waiting for.
struct Stuck {
  uint64_t key;  // the same for as long as it lasts
  double seconds;
  std::vector<StuckStream> streams{};
  std::optional<flight::ThreadSlot> thread{};
  bool holds_unrelated_stream = false;
};

// With lazy loading, a kernel's first use loads it.
inline bool may_load_code(std::string_view call) { return contains_any(call, "Launch|Library|Module|Kernel|Func"); }

class StuckFinder {
 public:
  // The longest first.
  std::vector<Stuck> look();
  [[nodiscard]] const std::vector<flight::ThreadSlot>& threads() const { return threads_; }

 private:
  std::map<uint64_t, flight::Instant> first_seen_;
  std::vector<flight::ThreadSlot> threads_;
};

}  // namespace cudaguard
