// The way of a call to one of NVIDIA's libraries.
#pragma once

#include "checks/checkers.h"

namespace cudaguard {

// For a call that has already returned.
inline void observe(RawLibraryCall& call, int code) {
  beside_host([&] { Checkers::after(call, {Api::library, code}); });
}

// It opens no `Call`: the CUDA calls inside it are the program's too.
template <class Forward>
auto intercept(RawLibraryCall& call, const Forward& forward) {
  struct UnderWay {
    ~UnderWay() { current_library_call = nullptr; }
  } const under_way;
  current_library_call = &call;
  call.began = current_sequence();
  beside_host([&] { Checkers::before(call); });
  const auto result = forward();
  call.ended = current_sequence();
  observe(call, static_cast<int>(result.integer));
  return result;
}

}  // namespace cudaguard
