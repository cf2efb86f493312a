#include "intercept/driver_output.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "gpu/driver.h"
#include "state/call.h"
#include "state/device_asserts.h"
#include "support/address.h"
#include "support/imports.h"

namespace cudaguard {
namespace {

void overhear(const FILE* stream, std::string_view piece) {
  if (stream != stderr) return;
  beside_host([&] { record_driver_output(piece); });
}

int on_vfprintf(FILE* stream, const char* format, va_list values) {
  if (stream == stderr) {
    va_list copy;
    va_copy(copy, values);
    if (char* formatted = nullptr; vasprintf(&formatted, format, copy) >= 0) {
      overhear(stream, formatted);
      std::free(formatted);
    }
    va_end(copy);
  }
  return std::vfprintf(stream, format, values);
}

int on_fprintf(FILE* stream, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int written = on_vfprintf(stream, format, values);
  va_end(values);
  return written;
}

int on_fputs(const char* words, FILE* stream) {
  overhear(stream, words);
  return std::fputs(words, stream);
}

int on_fputc(int code, FILE* stream) {
  const auto letter = static_cast<char>(code);
  overhear(stream, {&letter, 1});
  return std::fputc(code, stream);
}

size_t on_fwrite(const void* items, size_t size, size_t count, FILE* stream) {
  overhear(stream, {static_cast<const char*>(items), size * count});
  return std::fwrite(items, size, count, stream);
}

}  // namespace

// Only the driver's own imports change, so no other library's output comes this way.
void listen_to_driver_output() {
  if (static std::atomic<bool> listening{false}; listening.exchange(true)) return;
  const std::map<std::string_view, uintptr_t> hooks{{"vfprintf", reinterpret_cast<uintptr_t>(on_vfprintf)},
                                                    {"fprintf", reinterpret_cast<uintptr_t>(on_fprintf)},
                                                    {"fputs", reinterpret_cast<uintptr_t>(on_fputs)},
                                                    {"fputc", reinterpret_cast<uintptr_t>(on_fputc)},
                                                    {"fwrite", reinterpret_cast<uintptr_t>(on_fwrite)}};
  const auto library = dynamic_tables_at(address_of(driver_symbol("cuInit")));
  if (!library) return;
  patch_imports({&*library, 1}, [&](const DynamicTables::Import& import) {
    return hooks.contains(import.name) ? hooks.at(import.name) : 0;
  });
}

}  // namespace cudaguard
