#include "libraries/rules/arguments.h"

#include <library_types.h>

#include <algorithm>
#include <bit>
#include <climits>

#include "libraries/rules/wording.h"
#include "libraries/tables/statuses.h"
#include "rules/wording.h"

namespace cudaguard {
namespace {

bool is_eight_bit_float(std::optional<int> type) { return type == CUDA_R_8F_E4M3 || type == CUDA_R_8F_E5M2; }

int64_t least_leading_dimension(const Matrix& matrix) {
  return std::max<int64_t>(1, matrix.is_row_major ? matrix.columns : matrix.rows);
}

std::optional<Finding> negative_size(const LibraryFailure& failure) {
  for (const auto& [parameter, value, memory] : failure.call.arguments) {
    if (parameter.kind != ParameterKind::size || value >= 0) continue;
    return Finding(Rule::library_size, "{} was given a negative size: {} is {}", failure.call.function, parameter.name,
                   value)
        .value("asked", value)
        .help("check how {} is computed: a count over 2147483647 turns negative in an int{}", parameter.name,
              failure.call.library == Library::cublas ? "; from cuBLAS 12 on, the functions that end in _64 take it"
                                                      : "");
  }
  return std::nullopt;
}

std::optional<Finding> bad_extents(const LibraryFailure& failure) {
  const LibraryCall& call = failure.call;
  const bool is_transform = call.library == Library::cufft;
  const LibraryArgument* batch = is_transform ? call.argument("batch") : nullptr;
  if (std::ranges::any_of(call.extents, [](int64_t extent) { return extent <= 0; }) ||
      (batch != nullptr && batch->value <= 0)) {
    return Finding(Rule::library_size, "{} was given an empty {}", call.function, is_transform ? "transform" : "tensor")
        .help("skip the call for an empty input, and check that no extent was computed as zero or less");
  }
  const LibraryArgument* type = call.argument("inputtype");
  const bool is_half =
      type != nullptr &&
      std::ranges::count(std::array{CUDA_R_16F, CUDA_C_16F, CUDA_R_16BF, CUDA_C_16BF}, type->value) != 0;
  double elements = 1;
  for (const int64_t extent : call.extents) {
    elements *= static_cast<double>(extent);
    if (!is_half || std::has_single_bit(static_cast<uint64_t>(extent))) continue;
    return Finding(Rule::library_size, "{} was given a size of {}, and half-precision transforms need powers of two",
                   call.function, extent)
        .help("pad to {}, or transform in single precision", std::bit_ceil(static_cast<uint64_t>(extent)));
  }
  if (call.library != Library::cudnn || elements <= INT_MAX) return std::nullopt;
  return Finding(Rule::library_size, "{} was given a tensor of {:.0f} elements; the limit is {}", call.function,
                 elements, INT_MAX)
      .help("split the batch, so that each tensor has fewer than 2^31 elements");
}

std::optional<Finding> bad_count(const LibraryFailure& failure) {
  const LibraryCall& call = failure.call;
  const LibraryArgument* rows = call.argument("m");
  const LibraryArgument* count = call.argument("n");
  if (count == nullptr) return std::nullopt;
  if (call.library == Library::curand && contains(call.function, "Normal") && count->value % 2 != 0) {
    return Finding(Rule::library_size, "{} was asked for {} numbers, and makes them in pairs", call.function,
                   count->value)
        .help("ask for {}, in a buffer that has room for them", count->value + 1);
  }
  if (contains(call.function, "gesvd") && !contains(call.function, "gesvdj") && rows != nullptr &&
      rows->value < count->value) {
    return Finding(Rule::library_size, "{} was given a {} x {} matrix, and needs at least as many rows as columns",
                   call.function, rows->value, count->value)
        .help("decompose the transpose and swap U and V, or use gesvdj, which takes any shape");
  }
  if (const LibraryArgument* batch = call.argument("batchSize");
      call.library == Library::cusolver && batch != nullptr && batch->value == 0) {
    return Finding(Rule::library_size, "{} was given a batch of no matrices", call.function)
        .help("skip the call for an empty batch, and check that its size was not rounded down to zero");
  }
  return std::nullopt;
}

std::optional<Finding> zero_increment(const LibraryFailure& failure) {
  for (const char* name : {"incx", "incy"}) {
    const LibraryArgument* increment = failure.call.argument(name);
    if (increment == nullptr || increment->value != 0 || failure.call.matrices.empty()) continue;
    return Finding(Rule::library_size, "{} was given a stride of zero: {} is 0", failure.call.function, name)
        .help("pass 1 for a contiguous vector; a broadcast one must be copied first");
  }
  return std::nullopt;
}

// cuSOLVER counts its workspace in an int. How large that is depends on the algorithm, so this is a guess. That of a
// singular value decomposition grows with the square of the longer side, and that of a batch by thousands of words for
// each matrix, however small.
std::optional<Finding> oversized_workspace(const LibraryFailure& failure) {
  constexpr double kLarge = 1 << 27, kLeastInBatch = 1 << 13;
  const LibraryCall& call = failure.call;
  const LibraryArgument* columns = call.argument("n");
  if (call.library != Library::cusolver || !call.function.ends_with("_bufferSize") || columns == nullptr)
    return std::nullopt;
  const int64_t rows = call.argument("m") != nullptr ? call.argument("m")->value : columns->value;
  const LibraryArgument* batch = call.argument("batchSize");
  const bool is_svd = contains(call.function, "gesvd");
  const auto longer = static_cast<double>(std::max(rows, columns->value));
  double words = longer * (is_svd ? longer : static_cast<double>(std::min(rows, columns->value)));
  if (batch != nullptr) words = std::max(words, kLeastInBatch) * static_cast<double>(batch->value);
  if (words < kLarge) return std::nullopt;
  Finding finding(Rule::library_size,
                  "{} refused {} of {} x {}, probably because the workspace is too large for an int", call.function,
                  batch != nullptr ? counted(batch->value, "matrix", "matrices") : "a matrix", rows, columns->value);
  if (batch != nullptr) return finding.help("split the batch");
  if (is_svd && rows != columns->value)
    finding.help("ask for the reduced decomposition{}, or reduce the longer side with a QR factorisation first",
                 failure.from_python ? " (full_matrices=False)" : "");
  return finding.help("use the 64-bit interface (cusolverDnX...) if it has this function, or solve it on the CPU");
}

// The limit is not in cuDNN's manual, and differs with the mode, so this is a guess too.
std::optional<Finding> oversized_batch(const LibraryFailure& failure) {
  constexpr int64_t kMostInGrid = 65535;
  const LibraryCall& call = failure.call;
  const LibraryStatus* status = find_status(call.library, failure.code);
  if (call.tensors.empty() || status->kind != StatusKind::unsupported ||
      !contains_any(call.function, "BatchNorm|SpatialTf") || call.tensors[0].extents[0] <= kMostInGrid)
    return std::nullopt;
  return Finding(Rule::library_size, "{} refused a batch of {}, probably because it is too large", call.function,
                 call.tensors[0].extents[0])
      .help("split the batch into parts of at most {}{}", kMostInGrid,
            failure.from_python ? ", or run this layer without cuDNN" : "");
}

std::optional<Finding> mismatched_tensors(const LibraryFailure& failure) {
  const LibraryCall& call = failure.call;
  constexpr int kLastPlainFloat = 2;  // integer convolutions do mix types
  if (!contains(call.function, "Convolution") || call.tensors.empty() || call.tensors[0].type > kLastPlainFloat)
    return std::nullopt;
  for (const LibraryTensor& tensor : call.tensors) {
    if (tensor.type == call.tensors[0].type) continue;
    return Finding(Rule::library_unsupported_types, "{} was given {} of {} and {} of {}, and needs one type for both",
                   call.function, call.tensors[0].name, tensor_type_text(call.tensors[0].type), tensor.name,
                   tensor_type_text(tensor.type))
        .help("convert one of them first");
  }
  return std::nullopt;
}

std::optional<Finding> mismatched_convolution(const LibraryFailure& failure) {
  const LibraryCall& call = failure.call;
  if (!contains(call.function, "Convolution") || call.tensors.size() < 2) return std::nullopt;
  const LibraryTensor& input = call.tensors[0];
  const LibraryTensor& filter = call.tensors[1];
  // With groups, the filter has a whole fraction of the input's channels.
  if (filter.name.ends_with('w') && input.extents.size() > 1 && filter.extents.size() > 1 && filter.extents[1] > 0 &&
      input.extents[1] % filter.extents[1] != 0) {
    return Finding(Rule::library_shape_mismatch, "{} was given {} with {}, and a filter for {}", call.function,
                   input.name, counted(input.extents[1], "channel"), filter.extents[1])
        .help("give the filter as many input channels as {} has, divided by the number of groups", input.name);
  }
  const LibraryTensor& output = call.tensors.back();
  if (call.expected_output.empty() || call.expected_output == output.extents) return std::nullopt;
  return Finding(Rule::library_shape_mismatch, "{} was given {} of {}, and the convolution makes {}", call.function,
                 output.name, extents_text(output.extents), extents_text(call.expected_output))
      .help("take the output's shape from cudnnGetConvolutionNdForwardOutputDim, or change the padding to fit it");
}

std::optional<Finding> unusable_algorithm(const LibraryFailure& failure) {
  const LibraryCall& call = failure.call;
  const LibraryArgument* given = call.argument("workSpaceSizeInBytes");
  if (given == nullptr) return std::nullopt;
  const std::string_view direction = std::string_view(call.function).substr(library_name(call.library).size());
  const int64_t algorithm = call.argument("algo")->value;
  if (call.needed_workspace > static_cast<uint64_t>(given->value)) {
    return Finding(Rule::library_size, "{} was given a workspace of {} bytes, and algorithm {} needs {}", call.function,
                   given->value, algorithm, call.needed_workspace)
        .over_limit(call.needed_workspace, given->value)
        .help("size the workspace with cudnnGet{}WorkspaceSize, again whenever a shape or the algorithm changes",
              direction);
  }
  if (find_status(call.library, failure.code)->kind != StatusKind::unsupported) return std::nullopt;
  return Finding(Rule::library_failed, "{} does not support algorithm {} for these tensors", call.function, algorithm)
      .help("take an algorithm from cudnnGet{}Algorithm_v7; if it has none, make the tensors contiguous", direction);
}

// Only cuBLASLt takes a shape for each matrix, so only there can they disagree.
std::optional<Finding> mismatched_product(const LibraryFailure& failure) {
  const LibraryCall& call = failure.call;
  const Matrix* a = call.matrix("A");
  const Matrix* b = call.matrix("B");
  const Matrix* d = call.matrix("D");
  if (a == nullptr || b == nullptr || d == nullptr) return std::nullopt;
  const auto applied = [](const Matrix& matrix) {
    return matrix.is_transposed ? std::vector{matrix.columns, matrix.rows} : std::vector{matrix.rows, matrix.columns};
  };
  const std::vector<int64_t> left = applied(*a);
  const std::vector<int64_t> right = applied(*b);
  if (left[1] == right[0] && left[0] == d->rows && right[1] == d->columns) return std::nullopt;
  return Finding(Rule::library_shape_mismatch, "{} cannot multiply {} by {} into {}", call.function, extents_text(left),
                 extents_text(right), extents_text(applied(*d)))
      .help("give each layout the shape of its matrix as it is stored, before any transposition");
}

Finding leading_dimension_of(const LibraryCall& call, const Matrix& matrix) {
  const int64_t needed = least_leading_dimension(matrix);
  const std::string parameter = "ld" + lower_case(matrix.name);
  const std::string name = call.argument(parameter) != nullptr ? parameter : "the leading dimension";
  Finding finding(Rule::library_leading_dimension,
                  "{} was given too small a leading dimension: {} is {}, and {} has {}", call.function, name,
                  matrix.leading_dimension, matrix.name,
                  matrix.is_row_major ? counted(matrix.columns, "column") : counted(matrix.rows, "row"));
  finding.value("asked", matrix.leading_dimension).value("limit", needed);
  finding.help("make {} at least {}: it is the distance in elements from one {} of {} to the next, as it is stored",
               name, needed, matrix.is_row_major ? "row" : "column", matrix.name);
  if (!matrix.is_row_major && matrix.leading_dimension == matrix.columns &&
      contains_any(call.function, "gemm|Gemm|Matmul")) {
    finding.help("{} is column-major: for row-major data, swap A with B and m with n, which gives C in row-major order",
                 library_name(call.library));
  }
  return finding;
}

std::optional<Finding> short_leading_dimension(const LibraryFailure& failure) {
  for (const Matrix& matrix : failure.call.matrices) {
    if (matrix.leading_dimension < least_leading_dimension(matrix)) return leading_dimension_of(failure.call, matrix);
  }
  return std::nullopt;
}

std::optional<Finding> type_the_gpu_lacks(const LibraryFailure& failure, int type) {
  constexpr int kFourBitFloat = 33;
  int first = 0;
  if (type == CUDA_R_16BF) first = 80;
  if (is_eight_bit_float(type)) first = 89;
  if (type == kFourBitFloat) first = 100;
  if (failure.architecture == 0 || failure.architecture >= first) return std::nullopt;
  return Finding(Rule::library_unsupported_types, "{} was given {}, which needs sm_{}; this GPU is sm_{}",
                 failure.call.function, data_type_text(type), first, failure.architecture)
      .help("use {} on this GPU", failure.from_python ? "float16" : "CUDA_R_16F");
}

std::optional<Finding> bad_eight_bit_product(const LibraryFailure& failure, const Matrix& a, const Matrix& b) {
  const std::string& function = failure.call.function;
  if (a.type == CUDA_R_8F_E5M2 && b.type == CUDA_R_8F_E5M2) {
    return Finding(Rule::library_unsupported_types, "{} cannot multiply two matrices of CUDA_R_8F_E5M2", function)
        .help("make at least one of them E4M3");
  }
  // A row-major matrix is the transpose of a column-major one.
  const bool a_is_transposed = a.is_transposed != a.is_row_major;
  const bool b_is_transposed = b.is_transposed != b.is_row_major;
  const bool takes_any_layout = failure.architecture / 10 == 10 || failure.architecture / 10 == 11;
  if (takes_any_layout || (a_is_transposed && !b_is_transposed)) return std::nullopt;
  return Finding(Rule::library_unsupported_types,
                 "{} was given an FP8 product in the layout {}{}; on this GPU only TN is supported", function,
                 a_is_transposed ? 'T' : 'N', b_is_transposed ? 'T' : 'N')
      .help("{}", failure.from_python ? "make the first matrix row-major and the second column-major: transpose it, as "
                                        "in b.t().contiguous().t()"
                                      : "store A transposed (k x m) and B as it is (k x n), and set TRANSA to "
                                        "CUBLAS_OP_T and TRANSB to CUBLAS_OP_N");
}

// Whether inputs of this type can be multiplied in that compute type; true where either is not known.
bool can_compute(int type, int compute_type) {
  constexpr int kHalf = 64, kSingle = 68, kDouble = 70, kInteger = 72;
  const int family = compute_type & ~1;  // each is followed by its pedantic twin
  if (family == kHalf) return type == CUDA_R_16F;
  if (family == kDouble) return type == CUDA_R_64F || type == CUDA_C_64F;
  if (family == kInteger) return type == CUDA_R_8I;
  return family != kSingle || (type != CUDA_R_64F && type != CUDA_C_64F);
}

std::optional<Finding> unsupported_types(const LibraryFailure& failure) {
  const LibraryCall& call = failure.call;
  const Matrix* a = call.matrix("A");
  const Matrix* b = call.matrix("B");
  if (a == nullptr || b == nullptr || !a->type || !b->type) return std::nullopt;
  for (const int type : {*a->type, *b->type}) {
    if (auto finding = type_the_gpu_lacks(failure, type)) return finding;
  }
  if (is_eight_bit_float(a->type) && is_eight_bit_float(b->type)) return bad_eight_bit_product(failure, *a, *b);
  if (a->type != b->type) {
    return Finding(Rule::library_unsupported_types, "{} was given A of {} and B of {}, and needs one type for both",
                   call.function, data_type_text(*a->type), data_type_text(*b->type))
        .help("convert one of them first");
  }
  if (a->type == CUDA_R_32I || a->type == CUDA_R_32U || a->type == CUDA_R_64I || a->type == CUDA_R_8U) {
    return Finding(Rule::library_unsupported_types,
                   "{} has no product of {}: the only integers that it takes are CUDA_R_8I", call.function,
                   data_type_text(*a->type))
        .help("convert the matrices to floating point; doubles hold every integer up to 2^53");
  }
  if (call.compute_type && !can_compute(*a->type, *call.compute_type)) {
    return Finding(Rule::library_unsupported_types, "{} cannot multiply {} in {}", call.function,
                   data_type_text(*a->type), compute_type_text(*call.compute_type))
        .help("compute in {}, and give alpha and beta that type",
              a->type == CUDA_R_64F || a->type == CUDA_C_64F ? "CUBLAS_COMPUTE_64F" : "CUBLAS_COMPUTE_32F");
  }
  const Matrix* c = call.matrix("C");
  if (c == nullptr || !c->type || c->type == a->type || is_eight_bit_float(c->type)) return std::nullopt;
  const bool widens = bytes_of_type(*a->type) < 4 && (c->type == CUDA_R_32F || c->type == CUDA_R_32I);
  if (widens || bytes_of_type(*a->type) == 0 || a->type == CUDA_C_8I) return std::nullopt;
  return Finding(Rule::library_unsupported_types, "{} cannot write a product of {} as {}", call.function,
                 data_type_text(*a->type), data_type_text(*c->type))
      .help("give C the type of A and B, or a 32-bit type if theirs is narrower, and convert it afterwards");
}

Finding misaligned(const LibraryFailure& failure, std::string_view name, const AddressDescription& memory,
                   uint64_t needed) {
  Finding finding(Rule::library_alignment, "{} needs {} aligned to {} bytes, and it is aligned to only {}",
                  failure.call.function, name, needed, uint64_t{1} << std::countr_zero(memory.address));
  finding.value("limit", needed);
  if (memory.buffer()) finding.note("{} is {}", name, position_text(memory.address, *memory.buffer()));
  return finding.help("{}", failure.from_python
                                ? "copy the slice first, with .copy() or .clone(): a new array is aligned"
                                : "start the view at an aligned offset, or copy it to a buffer of its own");
}

// cuFFT reads real data as complex numbers, so it needs their alignment.
std::optional<Finding> misaligned_transform(const LibraryFailure& failure) {
  const std::string& function = failure.call.function;
  if (!contains(function, "Exec")) return std::nullopt;
  uint64_t needed = contains(function, "Z") ? 16 : 8;
  // Only its plan knows the precision. If that was not seen, the least is assumed.
  if (function == "cufftXtExec")
    needed = std::max<uint64_t>(4, failure.call.handle ? failure.call.handle->complex_bytes : 0);
  for (const LibraryArgument& argument : failure.call.arguments) {
    if (argument.parameter.kind == ParameterKind::buffer && argument.memory.address % needed != 0)
      return misaligned(failure, argument.parameter.name, argument.memory, needed);
  }
  return std::nullopt;
}

std::optional<Finding> misaligned_matrix(const LibraryFailure& failure) {
  const Matrix* first = failure.call.matrix("A");
  if (first == nullptr) return std::nullopt;
  for (const Matrix& matrix : failure.call.matrices) {
    const uint64_t element = matrix.type ? bytes_of_type(*matrix.type) : 0;
    if (element == 0) continue;
    uint64_t needed = element;
    if (matrix.type == CUDA_R_8I) needed = 4;
    if (is_eight_bit_float(first->type)) needed = 16;
    if (matrix.memory && matrix.memory->address % needed != 0)
      return misaligned(failure, matrix.name, *matrix.memory, needed);
    const uint64_t multiple = needed / element;
    if (matrix.leading_dimension % multiple == 0) continue;
    return Finding(Rule::library_alignment,
                   "{} needs a leading dimension that is a multiple of {} for these types, and that of {} is {}",
                   failure.call.function, multiple, matrix.name, matrix.leading_dimension)
        .help("align it: pad the leading dimension of {} to {}", matrix.name,
              (matrix.leading_dimension / multiple + 1) * multiple);
  }
  return std::nullopt;
}

std::optional<Finding> misaligned_workspace(const LibraryFailure& failure) {
  constexpr uint64_t kNeeded = 256;
  const LibraryArgument* workspace = failure.call.argument("workspace");
  if (workspace == nullptr || workspace->memory.address % kNeeded == 0 ||
      find_status(failure.call.library, failure.code)->kind != StatusKind::bad_argument)
    return std::nullopt;
  return misaligned(failure, "the workspace", workspace->memory, kNeeded);
}

}  // namespace

std::optional<Finding> overlapping_columns(const LibraryCall& call) {
  for (const Matrix& matrix : call.matrices) {
    if (matrix.columns < 2 || matrix.leading_dimension >= matrix.rows) continue;
    Finding finding = leading_dimension_of(call, matrix);
    finding.call = library_call_text(call);
    finding.value("library", std::string(library_name(call.library))).value("function", call.function);
    return finding.note("the call returned success all the same, but its results cannot be right");
  }
  return std::nullopt;
}

std::optional<Finding> explain_library_arguments(const LibraryFailure& failure) {
  for (const auto rule :
       {negative_size, bad_extents, short_leading_dimension, bad_count, zero_increment, oversized_workspace,
        oversized_batch, mismatched_tensors, mismatched_convolution, unusable_algorithm, mismatched_product,
        unsupported_types, misaligned_transform, misaligned_matrix, misaligned_workspace}) {
    if (auto finding = rule(failure)) return finding;
  }
  return std::nullopt;
}

}  // namespace cudaguard
