// Driver functions whose effects the guard cannot follow, such as those that are newer than its table.
#pragma once

#include <string>
#include <string_view>

namespace cudaguard {

// A stand-in that passes everything through, and notes that it was called.
void* watch_unknown_function(std::string_view name, void* real);

// For one whose calls cannot be watched.
void record_unseen_call(std::string_view name);

// Names between commas; empty if there are none.
std::string unseen_calls();
std::string unknown_functions_not_called();

}  // namespace cudaguard
