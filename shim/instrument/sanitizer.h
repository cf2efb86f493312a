// NVIDIA's Sanitizer library, which patches machine code. It is found at run time, and may not be redistributed.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "instrument/sanitizer_abi.h"

namespace cudaguard {

class Sanitizer {
 public:
  // From the library path, the toolkit, or NVIDIA's wheel. Null if it is in none of them.
  static std::unique_ptr<Sanitizer> open();

  explicit Sanitizer(void* library) : library_(library) {}

  // False if another tool has the GPU.
  [[nodiscard]] bool subscribe(sanitizer::Callback callback);

  // A callback for each node slows every replay, so it is on only while it is needed.
  void follow_nodes(bool on) const;

  [[nodiscard]] bool follow_runtime_calls() const;

  [[nodiscard]] bool load_patches(const void* code, CUcontext context) const;

  // These two wait for all work in the context.
  [[nodiscard]] bool patch(CUmodule module, std::span<const sanitizer::Patch> patches) const;
  void unpatch(CUmodule module) const;

  void give_job(const sanitizer::LaunchData& launch, CUdeviceptr job) const;

  struct CodeRange {
    uint64_t begin = 0;
    uint64_t bytes = 0;
  };
  [[nodiscard]] CodeRange code_of(CUmodule module, const std::string& symbol) const;

 private:
  template <class... Arguments>
  bool call(const char* symbol, Arguments... arguments) const;

  void* library_;
  void* subscriber_ = nullptr;
};

}  // namespace cudaguard
