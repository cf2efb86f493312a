// Writes `{code, "name", "message"},` for each error of the toolkit's runtime, for `cudaguard explain`.
#include <cuda_runtime_api.h>

#include <iomanip>
#include <iostream>

int main() {
  for (int code = 0; code <= cudaErrorUnknown; code++) {
    const auto error = static_cast<cudaError_t>(code);
    const std::string name = cudaGetErrorName(error);
    if (!name.starts_with("cuda")) continue;
    std::cout << '{' << code << ", " << std::quoted(name) << ", " << std::quoted(cudaGetErrorString(error)) << "},\n";
  }
}
