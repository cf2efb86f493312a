#include "libraries/rules/wording.h"

#include <algorithm>
#include <array>
#include <utility>

namespace cudaguard {
namespace {

struct DataType {
  int number;
  const char* name;
  uint64_t bytes;
};

constexpr std::initializer_list<DataType> kDataTypes{
    {0, "R_32F", 4},      {1, "R_64F", 8},      {2, "R_16F", 2},      {3, "R_8I", 1},      {4, "C_32F", 8},
    {5, "C_64F", 16},     {6, "C_16F", 4},      {7, "C_8I", 2},       {8, "R_8U", 1},      {10, "R_32I", 4},
    {12, "R_32U", 4},     {14, "R_16BF", 2},    {15, "C_16BF", 4},    {24, "R_64I", 8},    {28, "R_8F_E4M3", 1},
    {29, "R_8F_E5M2", 1}, {31, "R_6F_E2M3", 0}, {32, "R_6F_E3M2", 0}, {33, "R_4F_E2M1", 0}};

constexpr std::initializer_list<std::pair<int, const char*>> kComputeTypes{
    {64, "16F"},          {65, "16F_PEDANTIC"},  {68, "32F"},          {69, "32F_PEDANTIC"},
    {70, "64F"},          {71, "64F_PEDANTIC"},  {72, "32I"},          {73, "32I_PEDANTIC"},
    {74, "32F_FAST_16F"}, {75, "32F_FAST_16BF"}, {77, "32F_FAST_TF32"}};

std::optional<std::string> value_text(const LibraryCall& call, const LibraryArgument& argument) {
  constexpr std::array kOperations{"N", "T", "C"};
  const auto bits = static_cast<uint64_t>(argument.value);
  switch (argument.parameter.kind) {
    case ParameterKind::handle: return bits == 0 ? std::optional("null") : std::nullopt;
    case ParameterKind::pointer:
    case ParameterKind::scalar: return std::nullopt;
    case ParameterKind::buffer: return bits != 0 ? text("{:#x}", bits) : "null";
    case ParameterKind::letter: return text("'{}'", static_cast<char>(bits));
    case ParameterKind::type: return data_type_text(static_cast<int>(bits));
    case ParameterKind::operation: return bits < kOperations.size() ? kOperations.at(bits) : std::to_string(bits);
    default:
      return argument.parameter.name == "computeType" && call.compute_type ? compute_type_text(*call.compute_type)
                                                                           : std::to_string(argument.value);
  }
}

}  // namespace

std::string extents_text(const std::vector<int64_t>& extents) {
  std::vector<std::string> numbers;
  numbers.reserve(extents.size());
  for (const int64_t extent : extents) numbers.push_back(std::to_string(extent));
  return join(numbers, " x ");
}

std::string tensor_type_text(int type) {
  constexpr std::array kNames{"FLOAT", "DOUBLE",  "HALF",    "INT8",     "INT32", "INT8x4",
                              "UINT8", "UINT8x4", "INT8x32", "BFLOAT16", "INT64"};
  return type >= 0 && type < std::ssize(kNames) ? text("CUDNN_DATA_{}", kNames.at(type)) : text("type {}", type);
}

std::string data_type_text(int type) {
  const auto* known = std::ranges::find(kDataTypes, type, &DataType::number);
  return known != kDataTypes.end() ? text("CUDA_{}", known->name) : text("type {}", type);
}

uint64_t bytes_of_type(int type) {
  const auto* known = std::ranges::find(kDataTypes, type, &DataType::number);
  return known != kDataTypes.end() ? known->bytes : 0;
}

std::string compute_type_text(int type) {
  const auto* known = std::ranges::find(kComputeTypes, type, &std::pair<int, const char*>::first);
  return known != kComputeTypes.end() ? text("CUBLAS_COMPUTE_{}", known->second) : std::to_string(type);
}

std::string library_call_text(const LibraryCall& call) {
  std::vector<std::string> shown;
  for (const LibraryArgument& argument : call.arguments) {
    if (const auto value = value_text(call, argument)) shown.push_back(text("{}={}", argument.parameter.name, *value));
  }
  return text("{}({})", call.function, shown.empty() ? "..." : join(shown, ", "));
}

void add_operands(Finding& finding, const LibraryCall& call) {
  const char* label = "operands";
  for (const Matrix& matrix : call.matrices) {
    finding.detail(
        std::exchange(label, ""),
        text("{}: {} x {}{}, {}leading dimension {}{}", matrix.name, matrix.rows, matrix.columns,
             matrix.type ? " of " + data_type_text(*matrix.type) : "", matrix.is_row_major ? "row-major, " : "",
             matrix.leading_dimension, matrix.is_transposed ? ", transposed" : ""));
  }
  if (call.compute_type && call.argument("computeType") == nullptr)
    finding.detail(label, "computed in " + compute_type_text(*call.compute_type));
  for (const LibraryTensor& tensor : call.tensors) {
    finding.detail(std::exchange(label, ""),
                   text("{}: {} of {}", tensor.name, extents_text(tensor.extents), tensor_type_text(tensor.type)));
  }
  if (!call.extents.empty()) finding.detail("shape", extents_text(call.extents));
}

std::string_view handle_word(Library library) {
  if (library == Library::cufft) return "plan";
  return library == Library::curand ? "generator" : "handle";
}

}  // namespace cudaguard
