#include <fcntl.h>

#include <utility>

#include "gpu/driver.h"
#include "gpu/fatbin.h"
#include "hooks/code_mismatch.h"
#include "hooks/cupti.h"
#include "hooks/handlers.h"
#include "hooks/look_ups.h"
#include "hooks/target_checks.h"
#include "options/options.h"
#include "stack/origin.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

// The runtime looks a variable up during the first copy to it, and then checks the size by itself.
struct LastVariable {
  const Call* during = nullptr;
  std::string symbol;
  const void* library = nullptr;
  size_t size = 0;  // CUDA 13 does not ask for it
};

bool code_is_refused(Call& call) { return call.refused() && is_code_mismatch(call.code()); }

std::vector<Code> file_contents(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  std::vector<Code> contents = image_contents(reader_of(file), 0);
  close(file);
  return contents;
}

void conclude_load(Call& call, const void* result, Module module) {
  if (call.forward()) return record_module(written_handle(result), std::move(module));
  call.explain(explain_mismatch({.code = call.code(), .module = std::move(module)}));
}

}  // namespace

// Read at once, since the program may free the image as soon as the call returns.
void on_load_image(Call& call, const void* result, const void* image) {
  if (code_is_refused(call) || (call.forward() && result != nullptr)) {
    conclude_load(call, result, {address_of(image), "", loaded_image_contents(image)});
  }
}

void on_load_file(Call& call, const void* result, const char* path) {
  if (call.refused() && path != nullptr) call.describe(text("\"{}\"", path));
  if (code_is_refused(call) || call.forward()) conclude_load(call, result, {0, path, file_contents(path)});
}

void on_unload(Call& call, const void* module) {
  if (call.forward()) record_unload(module);
}

void on_get_kernel(Call& call, const void* result, const void* module, const char* symbol, bool from_library) {
  if (symbol == nullptr) return;
  if (call.forward()) {
    record_lookup({*static_cast<const CUfunction*>(result), from_library}, module, symbol);
    if (!options().targets.empty()) check_module_on_targets(module, symbol);
    return;
  }
  call.describe(text("\"{}\"", shortened(symbol, 120)));
  if (!code_is_refused(call)) return;
  call.explain(explain_mismatch({call.code(), symbol, find_module(module)}));
  if (call.outer() != nullptr) return;
  const Stack* stack = capture_stack();
  if (call_path(stack).api == "cudaGetKernel" || is_from_stripped_runtime(stack)) note_prelude_reported();
}

void on_get_module(Call& call, const CUmodule* module, CUlibrary library) {
  if (const auto whole = call.forward() ? find_module(library) : std::nullopt) record_module(*module, *whole);
  if (!code_is_refused(call)) return;
  // With eager loading a runtime loads every module, and minds a failure only when one of its kernels is launched.
  if (CUmoduleLoadingMode mode{};
      !call.origin().linked && driver().loading_mode(&mode) && mode == CU_MODULE_EAGER_LOADING) {
    call.excuse();
    if (call.outer() == nullptr) start_cupti_after_error();
    return;
  }
  call.explain(explain_mismatch({.code = call.code(), .module = find_module(library)}));
}

void on_get_variable(Call& call, const size_t* size, const void* module, const char* symbol) {
  if (call.forward()) per_thread<LastVariable>() = {call.outer(), symbol, module, size != nullptr ? *size : 0};
  if (code_is_refused(call)) call.explain(explain_mismatch({.code = call.code(), .module = find_module(module)}));
}

void on_symbol_copy(Call& call, size_t bytes, size_t offset) {
  const bool refused = call.refused();
  LastVariable variable = std::exchange(per_thread<LastVariable>(), {});
  if (!refused || variable.during != &call) return;
  auto* library = static_cast<CUlibrary>(const_cast<void*>(variable.library));
  if (variable.size != 0 || driver().library_variable(nullptr, &variable.size, library, variable.symbol.c_str())) {
    call.explain(check_symbol_copy(variable.symbol, variable.size, offset, bytes));
  }
}

void on_kernel_function(Call& call, CUfunction* function, CUkernel kernel) {
  if (call.forward()) record_function_of(*function, kernel);
}

void on_kernel_use(Call& call, const void* host_function) {
  if (code_is_refused(call)) call.explain(explain_mismatch({.code = call.code(), .host_function = host_function}));
}

}  // namespace cudaguard
