#include "libraries/calls/evidence.h"

#include "gpu/driver.h"
#include "state/addresses.h"
#include "support/address.h"
#include "support/dynamic_tables.h"
#include "support/text.h"

namespace cudaguard {
namespace {

void add_plain_shapes(LibraryCall& call) {
  constexpr int kRowMajor = 2;
  const auto value = [&](std::string_view name) { return call.argument(name)->value; };
  const bool is_tensor = call.function.starts_with("cudnnSetTensor4d");
  for (const std::string_view name : split(is_tensor ? "n c h w" : "nx ny nz", " ")) {
    if (call.argument(name) != nullptr) call.extents.push_back(value(name));
  }
  if (call.function.ends_with("DnMat") && call.argument("ld") != nullptr) {
    call.matrices.push_back({"the matrix", value("rows"), value("cols"), value("ld"),
                             static_cast<int>(value("valueType")), false, value("order") == kRowMajor});
  }
  if (call.library == Library::cublas && call.argument("computeType") != nullptr)
    call.compute_type = static_cast<int>(value("computeType"));
}

// A destroyed handle's address may have become a descriptor's, so that counts only where a handle is known to be.
std::optional<LibraryHandle> handle_of(const RawLibraryCall& raw) {
  const LibraryFunction& function = *raw.function;
  if (function.role == FunctionRole::create_handle) return std::nullopt;
  const auto& parameters = function.signature.parameters;
  const bool takes_handle =
      function.role == FunctionRole::destroy_handle ||
      (!parameters.empty() && (parameters[0].kind == ParameterKind::handle || parameters[0].name == "plan"));
  std::optional<LibraryHandle> handle = find_library_handle(function.library, raw.words[0]);
  if (!handle || (handle->destroyed && !takes_handle)) return std::nullopt;
  handle->scalars_on_device = raw.scalars_on_device;
  handle->pointer_mode_set_at = raw.device_mode_set_at;
  return handle;
}

LibraryCall read_call(const RawLibraryCall& raw, bool describes_memory) {
  const LibraryFunction& function = *raw.function;
  LibraryCall call{function.library, std::string(plain_function_name(function.symbol))};
  for (const LibraryParameter& parameter : function.signature.parameters) {
    const uint64_t word = raw.words.at(call.arguments.size());
    LibraryArgument argument{parameter, value_of(parameter.kind, word, function.symbol.ends_with("_64"))};
    if (describes_memory && (parameter.kind == ParameterKind::buffer || parameter.kind == ParameterKind::scalar))
      argument.memory = describe_address(word, raw.began + 1);
    call.arguments.push_back(argument);
  }
  call.matrices = matrices_of(call, function.signature);
  add_plain_shapes(call);
  call.handle = handle_of(raw);
  return call;
}

}  // namespace

int64_t value_of(ParameterKind kind, uint64_t word, bool has_wide_sizes) {
  switch (kind) {
    case ParameterKind::size:
    case ParameterKind::integer: return has_wide_sizes ? static_cast<int64_t>(word) : static_cast<int32_t>(word);
    case ParameterKind::choice:
    case ParameterKind::operation:
    case ParameterKind::type: return static_cast<int32_t>(word);
    case ParameterKind::letter: return static_cast<unsigned char>(word);
    default: return static_cast<int64_t>(word);
  }
}

LibraryCall read_library_values(const RawLibraryCall& raw) { return read_call(raw, false); }
LibraryCall read_library_call(const RawLibraryCall& raw) { return read_call(raw, true); }

CurrentContext describe_current_context() {
  CUcontext context = current_context();
  return {context, current_device(), where_chosen(context)};
}

void* sibling_symbol(const LibraryFunction& function, const std::string& symbol) {
  const auto library = dynamic_tables_at(address_of(function.real));
  return library ? reinterpret_cast<void*>(library->definition_of(symbol.c_str())) : nullptr;
}

}  // namespace cudaguard
