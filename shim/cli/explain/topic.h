// Something that `cudaguard explain` has a page on.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace cudaguard::explain {

struct Topic {
  enum class Kind { rule, error, number, xid, library_status, loader_message, framework_message };
  Kind kind;
  std::string name;  // a rule's id, an error's, status's or message's name, or the library that the loader speaks of
  int64_t number = 0;

  auto operator<=>(const Topic&) const = default;
};

}  // namespace cudaguard::explain
