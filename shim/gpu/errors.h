// CUDA's error codes. The driver and the runtime have shared one numbering since CUDA 10.1.
#pragma once

#include <string>

namespace cudaguard {

enum class Api { driver, runtime, library };

// What a call returned. The same number means different things in different APIs.
struct Status {
  Api api = Api::driver;
  int code = 0;

  [[nodiscard]] bool ok() const { return code == 0; }
};

// Empty for a code that the API does not have.
std::string_view error_name(int code, Api api);

// "cudaErrorInvalidValue (1)" or "CUDA_ERROR_INVALID_VALUE (1)".
std::string error_text(int code, Api api);

// A fault on the GPU: every later call in the context fails with it.
bool is_sticky(int code);

bool is_capture_error(int code);
bool is_startup_error(int code);

// Any of those three: it says what state CUDA is in, and nothing about the call's own arguments.
inline bool is_about_cuda_state(int code) {
  return is_sticky(code) || is_startup_error(code) || is_capture_error(code);
}

// The code that was loaded cannot run on this GPU.
bool is_code_mismatch(int code);

// 13000 is "13.0".
std::string version_text(int cuda_version);

}  // namespace cudaguard
