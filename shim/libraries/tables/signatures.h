// The parameters of the libraries' functions that people most often get wrong. Any other function is hooked too, but
// its report has no arguments.
#pragma once

#include <string_view>
#include <vector>

namespace cudaguard {

// From `size` on, they are numbers.
enum class ParameterKind {
  handle,     // the library's handle
  pointer,    // a descriptor, a stream or host memory
  buffer,     // memory that the GPU must reach
  scalar,     // in host or in GPU memory, as the handle's pointer mode says
  size,       // 32 bits, or 64 in a function whose name ends in _64; never negative
  integer,    // as wide as a size, and of any sign
  wide,       // 64 bits
  choice,     // an enumeration or another int
  letter,     // a char
  operation,  // to transpose or not
  type,       // a cudaDataType
};

struct LibraryParameter {
  std::string_view name;
  ParameterKind kind;
};

// After `operation` is applied, the matrix in the parameter `name` has this many rows and columns. Its leading
// dimension is in the parameter "ld" + name, and its type, if the function's name does not give it, in name + "type".
// An extent of "side" is m or n, as that parameter says.
struct MatrixParameter {
  std::string_view name;
  std::string_view rows;
  std::string_view columns;
  std::string_view operation;  // empty if it has none
};

struct LibrarySignature {
  std::vector<LibraryParameter> parameters;  // the leading ones, up to the first that is a float or a struct
  std::vector<MatrixParameter> matrices;
};

// Empty for a function that is not in the table.
LibrarySignature signature_of(std::string_view symbol);

// Every pattern of the table, for the test that compares it with NVIDIA's headers.
std::vector<std::string_view> signature_patterns();

// No function takes more integers and pointers than this, and no row of the table names more than that.
constexpr size_t kMostLibraryArguments = 40;
constexpr size_t kMostNamedArguments = 24;

}  // namespace cudaguard
