// C++ names as people read them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cudaguard {

struct Signature {
  std::string name;  // with its scope and template arguments, without the return type
  std::vector<std::string> parameter_types;
};

// A C name has no parameter types.
Signature parse_symbol(const std::string& symbol);

// The name, with its template arguments elided if they make it too long for a headline.
std::string short_name(const std::string& symbol);

// Without scope and template arguments.
std::string bare_name(std::string_view name);

}  // namespace cudaguard
