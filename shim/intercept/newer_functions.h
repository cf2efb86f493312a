// Tells the driver's functions that are newer than the entry table, however a program comes by them.
#pragma once

#include <string_view>

namespace cudaguard {

// Whether the driver has this function at `version`, and had none or another one when the table was made. A mere
// question does not count. The name has no suffixes.
bool is_newer_than_table(std::string_view name, int version);

// The same for an exported symbol, which is not in the table.
bool is_newer_symbol(std::string_view symbol);

void record_newer_imports();

}  // namespace cudaguard
