// Turns each row of entry_points.def into an EntryPoint, its wrappers and an exported symbol.

#define ARG(n) std::get<n>(arguments)
#define WATCH OtherCall()

// cuda.h defines many of these names as macros, so each is quoted or pasted before it is passed on.
#define DRIVER(name, since, symbol, ...) \
  ROW(row_##symbol, #symbol, #name, since, driver, false, false, PFN_##name##_v##since, __VA_ARGS__)
#define DRIVER_STREAM(name, since, symbol, suffix, ...)                                              \
  ROW(row_##symbol, #symbol, #name, since, driver, false, false, PFN_##name##_v##since, __VA_ARGS__) \
  ROW(row_##symbol##suffix, #symbol #suffix, #name, since, driver, true, false, PFN_##name##_v##since, __VA_ARGS__)
#define DRIVER_QUERY(name, since, symbol) \
  ROW(row_##symbol, #symbol, #name, since, driver, false, true, PFN_##name##_v##since, WATCH)
#define RUNTIME(symbol, ...) \
  ROW(row_##symbol, #symbol, #symbol, 0, runtime, false, false, decltype(&::symbol), __VA_ARGS__)
#define RUNTIME_QUERY(symbol, ...) \
  ROW(row_##symbol, #symbol, #symbol, 0, runtime, false, true, decltype(&::symbol), __VA_ARGS__)
#define RUNTIME_STREAM(symbol, suffix, ...)                                                       \
  ROW(row_##symbol, #symbol, #symbol, 0, runtime, false, false, decltype(&::symbol), __VA_ARGS__) \
  ROW(row_##symbol##suffix, #symbol #suffix, #symbol, 0, runtime, true, false, decltype(&::symbol), __VA_ARGS__)

#include "calls/copies.h"
#include "calls/devices.h"
#include "calls/launches.h"
#include "calls/memory.h"
#include "evidence/startup.h"
#include "intercept/entry_points.h"
#include "intercept/signatures.h"
#include "intercept/wrapper.h"
#include "support/processor.h"

namespace cudaguard {

// The export is a bare jump: C++ could not define it without spelling out the signature, and a jump leaves the
// caller's return address in place.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ROW(row, symbol, name, since, api, per_thread, is_query, Function, ...)                  \
  struct row {                                                                                   \
    static constexpr bool kIsQuery = is_query;                                                   \
    static constexpr bool kIsRuntime = Api::api == Api::runtime;                                 \
    static EntryPoint entry;                                                                     \
    static auto event([[maybe_unused]] ArgumentsOf<Function>& arguments) { return __VA_ARGS__; } \
  };                                                                                             \
  constinit EntryPoint row::entry{symbol,                                                        \
                                  name,                                                          \
                                  since,                                                         \
                                  Api::api,                                                      \
                                  per_thread,                                                    \
                                  Wrapper<row, Function>::for_look_ups,                          \
                                  Wrapper<row, Function>::observe_packed};                       \
  extern "C" [[gnu::used]] constexpr auto cudaguard_##row = &Wrapper<row, Function>::linked;     \
  EXPORT_AS_JUMP(symbol, "cudaguard_" #row);
// NOLINTEND(bugprone-macro-parentheses)
#include "intercept/entry_points.def"
#undef ROW

std::span<EntryPoint* const> entry_points() {
#define ROW(row, ...) &row::entry,
  static constexpr std::initializer_list<EntryPoint*> kAll{
#include "intercept/entry_points.def"
  };
#undef ROW
  return kAll;
}

}  // namespace cudaguard
