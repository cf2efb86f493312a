#include "intercept/newer_functions.h"

#include <cctype>

#include "gpu/driver.h"
#include "intercept/entry_points.h"
#include "state/unseen_work.h"
#include "support/imports.h"
#include "support/text.h"

namespace cudaguard {
namespace {

void* function_at(const std::string& name, int version) {
  const DriverFunction<PFN_cuGetProcAddress_v12000> look_up("cuGetProcAddress_v2");
  void* function = nullptr;
  return look_up(name.c_str(), &function, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr) ? function : nullptr;
}

}  // namespace

bool is_newer_than_table(std::string_view name, int version) {
  if (version <= kTableVersion || contains(name, "Get")) return false;
  return function_at(std::string(name), version) != function_at(std::string(name), kTableVersion);
}

bool is_newer_symbol(std::string_view symbol) {
  const bool is_drivers =
      symbol.size() > 2 && symbol.starts_with("cu") && std::isupper(static_cast<unsigned char>(symbol[2])) != 0;
  return is_drivers && is_newer_than_table(symbol.substr(0, symbol.find('_')), driver_version()) &&
         find_entry_point(symbol) == nullptr;
}

void record_newer_imports() {
  if (driver_version() <= kTableVersion) return;
  const HeldObjects held;
  for (const DynamicTables& object : held.all()) {
    object.for_each_import([](const DynamicTables::Import& import) {
      if (is_newer_symbol(import.name)) record_unseen_call(import.name);
    });
  }
}

}  // namespace cudaguard
