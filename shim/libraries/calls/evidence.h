// From the words of a library's call to its values.
#pragma once

#include "libraries/calls/records.h"

namespace cudaguard {

// The upper half of a narrow argument's word may hold anything.
int64_t value_of(ParameterKind kind, uint64_t word, bool has_wide_sizes);

// With nothing said of memory, which is cheaper.
LibraryCall read_library_values(const RawLibraryCall& raw);

// Memory is described as it was when the call began.
LibraryCall read_library_call(const RawLibraryCall& raw);

CurrentContext describe_current_context();

// Another function of the same copy of the library; null if it has none.
void* sibling_symbol(const LibraryFunction& function, const std::string& symbol);

template <class Function>
Function* sibling_function(const LibraryFunction& function, const std::string& symbol) {
  return reinterpret_cast<Function*>(sibling_symbol(function, symbol));
}

}  // namespace cudaguard
