#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "support/text.h"

namespace cudaguard {

template <class T>
uintptr_t address_of(T* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

inline std::string address_text(uintptr_t address) { return address != 0 ? text("{:#x}", address) : "null"; }

inline void prefetch_for_writing(const void* object, size_t bytes) {
  constexpr size_t kLineBytes = 64;
  for (size_t offset = 0; offset < bytes + kLineBytes; offset += kLineBytes)
    __builtin_prefetch(static_cast<const char*>(object) + offset, 1);
}

constexpr uint64_t round_up(uint64_t value, uint64_t step) { return (value + step - 1) / step * step; }

}  // namespace cudaguard
