#include "libraries/hooks/descriptors.h"

#include <utility>

#include "intercept/dispatch_library.h"
#include "libraries/calls/checker.h"
#include "libraries/calls/failures.h"
#include "libraries/calls/reasons.h"
#include "support/address.h"

namespace cudaguard {
namespace {

constexpr size_t kMostEditors = 96;

using Edit = int (*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
using Words = std::array<uint64_t, 6>;

struct Editor {
  Edit real = nullptr;
  const LibraryFunction* function = nullptr;
  Library library = Library::cublas;
};

constinit std::array<Editor, kMostEditors> editors{};
constinit std::atomic<size_t> editors_used{0};

[[gnu::cold, gnu::noinline]] int diagnose_edit(const Editor& editor, const Words& words, uintptr_t caller, int code) {
  if (is_nested_library_call()) return code;
  RawLibraryCall call{editor.function, caller};
  std::ranges::copy(words, call.words.begin());
  observe(call, code);
  return code;
}

// Each has its own call of the real function, which the processor can then predict.
template <size_t kNumber>
int edit_descriptor(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f) {
  const Editor& editor = editors[kNumber];
  if (has_logged_reason && !is_nested_library_call()) [[unlikely]]
    forget_logged_reason();
  const Words words{a, b, c, d, e, f};
  const int code = editor.real(a, b, c, d, e, f);
  if (code == 0 && !has_postponed_failure(editor.library)) [[likely]]
    return 0;
  return diagnose_edit(editor, words, address_of(__builtin_return_address(0)), code);
}

constexpr auto kHooks = []<size_t... kNumber>(std::index_sequence<kNumber...>) {
  return std::array{&edit_descriptor<kNumber>...};
}(std::make_index_sequence<kMostEditors>());

}  // namespace

void* hook_descriptor_editor(const LibraryFunction& function) {
  const size_t number = editors_used++;
  if (number >= kMostEditors) return nullptr;
  editors.at(number) = {reinterpret_cast<Edit>(function.real), &function, function.library};
  return reinterpret_cast<void*>(kHooks.at(number));
}

}  // namespace cudaguard
