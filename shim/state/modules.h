// The GPU code that this process has loaded, and the kernels in it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpu/architecture.h"
#include "gpu/kernel.h"

namespace cudaguard {

struct Module {
  uintptr_t image = 0;  // tells which loaded file it came from
  std::string file;     // set instead if the driver read it from a file
  std::vector<Code> contents;
};

// Interned and never freed: a record of a launch may outlive the kernel's module.
struct Kernel {
  std::string symbol;
  std::vector<Parameter> parameters;
  bool is_library_kernel = false;

  auto operator<=>(const Kernel&) const = default;
};

void record_module(const void* handle, Module module);
std::optional<Module> find_module(const void* handle);
void record_unload(const void* module);

// Drivers before 12.3 cannot name a kernel, so its name is kept from when the program asked for it.
void record_lookup(KernelHandle handle, const void* module, std::string symbol);
void record_function_of(CUfunction function, CUkernel kernel);

// Asks the driver the first time only.
const Kernel& kernel_of(CUfunction handle);

// After this, any handle may come to mean another kernel.
void forget_kernel_handles();

}  // namespace cudaguard
