#include "state/unseen_work.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <set>
#include <span>

#include "support/processor.h"
#include "support/text.h"

namespace cudaguard {
namespace {

// The stubs read these, in a forked child too.
struct UnknownFunction {
  std::atomic<void*> real{nullptr};
  std::atomic<bool> was_called{false};
  std::atomic<bool> has_name{false};
  std::array<char, 54> name{};
};
static_assert(sizeof(UnknownFunction) == 64 && offsetof(UnknownFunction, was_called) == 8);

constexpr size_t kStubs = 256;
constexpr size_t kStubBytes = 32;

constinit std::atomic<size_t> taken{0};

}  // namespace

extern "C" {
[[gnu::used]] constinit std::array<UnknownFunction, kStubs> cudaguard_unknown_functions{};
extern char cudaguard_noting_jumps[];  // NOLINT(modernize-avoid-c-arrays)
}
DEFINE_NOTING_JUMPS("cudaguard_noting_jumps", "256", "cudaguard_unknown_functions");

namespace {

std::span<UnknownFunction> known_so_far() {
  return std::span(cudaguard_unknown_functions).first(std::min(taken.load(), kStubs));
}

// Null once there is no room. Then the last one stands for the rest.
UnknownFunction* entry_for(std::string_view name, void* real) {
  name = name.substr(0, sizeof(UnknownFunction::name) - 1);
  for (UnknownFunction& each : known_so_far()) {
    if (each.has_name && each.real == real && name == each.name.data()) return &each;
  }
  const size_t index = taken++;
  if (index >= kStubs) {
    cudaguard_unknown_functions.back().was_called = true;
    return nullptr;
  }
  UnknownFunction& added = cudaguard_unknown_functions.at(index);
  std::ranges::copy(name, added.name.begin());
  added.real = real;
  added.has_name = true;
  return &added;
}

std::string names_of(bool called) {
  std::set<std::string> names;
  for (const UnknownFunction& each : known_so_far()) {
    if (each.has_name && each.was_called == called) names.insert(printable(each.name.data()));
  }
  return join({names.begin(), names.end()}, ", ");
}

}  // namespace

void* watch_unknown_function(std::string_view name, void* real) {
  const UnknownFunction* entry = entry_for(name, real);
  return entry != nullptr ? &cudaguard_noting_jumps[(entry - cudaguard_unknown_functions.data()) * kStubBytes] : real;
}

void record_unseen_call(std::string_view name) {
  if (UnknownFunction* entry = entry_for(name, nullptr)) entry->was_called = true;
}

std::string unseen_calls() { return names_of(true); }

std::string unknown_functions_not_called() { return names_of(false); }

}  // namespace cudaguard
