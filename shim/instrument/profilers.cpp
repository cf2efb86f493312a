#include "instrument/profilers.h"

#include <array>

#include "options/settings_text.h"
#include "report/sink.h"
#include "state/call.h"
#include "support/imports.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

RESET_BY_FORK std::atomic<bool> owes_warning{false};
// PyTorch's profiler gives up when it cannot subscribe, before it enables anything.
constexpr std::array kFirstCalls{kStartsProfiling.data(), "cuptiSubscribe", "cuptiSubscribe_v2"};
std::array<std::atomic<uintptr_t>, kFirstCalls.size()> real_functions{};

// Each takes at most four integers and pointers.
template <size_t kIndex>
int first_call(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d) {
  guarded(note_profiler);
  return reinterpret_cast<decltype(&first_call<kIndex>)>(real_functions[kIndex].load())(a, b, c, d);
}

template <size_t kIndex>
Redirection redirection() {
  return {kFirstCalls[kIndex], reinterpret_cast<uintptr_t>(first_call<kIndex>), &real_functions[kIndex]};
}

}  // namespace

void note_profilers_are_shut_out() {
  owes_warning = true;
  redirect_imports(std::array{redirection<0>(), redirection<1>(), redirection<2>()});
}

void note_profiler() {
  if (!owes_warning.exchange(false)) return;
  warn(text(
      "this profiler will see no GPU work, since the checks of accesses use the same hooks; to profile, run with {}",
      setting_text("--access", "off")));
}

}  // namespace cudaguard
