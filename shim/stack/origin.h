// Whose code a frame is: CUDA's, a framework's or the user's.
#pragma once

#include <string>
#include <vector>

#include "frameworks/table.h"
#include "stack/symbols.h"
#include "support/loaded_objects.h"

namespace cudaguard {

// A stack split at the point where the program entered CUDA.
struct CallPath {
  std::vector<Frame> frames;  // the program's, without start-up code
  std::string api;            // the runtime function that it called, if the symbols show one
  std::string kernel_symbol;  // the kernel whose host stub is on the stack, if any
};

CallPath call_path(const Stack* stack);
CallPath split_at_cuda(std::vector<Frame> frames);

// The package or library that the frame belongs to; empty for the user's own code.
std::string framework_of(const Frame& frame);

// Any installed Python package may, beside the libraries that are known to.
bool probes_for_features(std::string_view file);

// The file that called into CUDA's shared libraries. Needs no symbols, so it is cheap.
const LoadedObject* calling_object(std::span<const LoadedObject> objects, const Stack* stack);
std::string calling_file(const Stack* stack);

}  // namespace cudaguard
