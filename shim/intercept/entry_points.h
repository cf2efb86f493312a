#pragma once

#include <algorithm>
#include <atomic>
#include <span>
#include <string_view>

#include "gpu/errors.h"

namespace cudaguard {

struct Call;

// The release of CUDA that the table was last compared with, by scripts/check_releases.py.
constexpr int kTableVersion = 13050;

// Constant-initialised: other libraries' constructors may call CUDA before ours has run.
struct EntryPoint {
  const char* symbol;
  const char* name;  // without suffixes
  int since;
  Api api;
  bool per_thread;

  // What a look-up gets in place of `looked_up_real`.
  void* (*wrapper)();

  // Dispatches a call that has already returned, given CUPTI's struct of its arguments.
  void (*observe)(Call& call, int code, const void* arguments);

  // Two slots, since another preload's wrapper may be the first while it looks up the second.
  std::atomic<void*> linked_real{nullptr};
  std::atomic<void*> looked_up_real{nullptr};
};

// exports.cpp makes them from the table.
std::span<EntryPoint* const> entry_points();

inline EntryPoint* find_entry_point(std::string_view symbol) {
  const auto all = entry_points();
  const auto found = std::ranges::find_if(all, [&](const EntryPoint* entry) { return symbol == entry->symbol; });
  return found != all.end() ? *found : nullptr;
}

}  // namespace cudaguard
