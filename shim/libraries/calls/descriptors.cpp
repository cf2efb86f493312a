#include "libraries/calls/descriptors.h"

#include <array>
#include <map>

#include "libraries/calls/evidence.h"
#include "libraries/calls/lt_descriptors.h"
#include "support/peek.h"

namespace cudaguard {
namespace {

void read_lt_product(const RawLibraryCall& raw, LibraryCall& call) {
  const LtDescriptors descriptors(*raw.function);
  const uintptr_t product = call.arguments.at(1).value;
  const bool has_product = host_can_read(product);
  if (has_product) call.compute_type = descriptors.compute_type(product);
  for (const std::string name : {"A", "B", "C", "D"}) {
    const uintptr_t layout = call.argument(name + "desc")->value;
    std::optional<Matrix> matrix = host_can_read(layout) ? descriptors.matrix(layout, name) : std::nullopt;
    if (!matrix) continue;
    matrix->is_transposed = has_product && descriptors.transposes(product, name);
    if (const LibraryArgument* data = call.argument(name)) matrix->memory = data->memory;
    call.matrices.push_back(std::move(*matrix));
  }
}

template <class Extent>
void read_extents(LibraryCall& call, std::string_view count_name, std::string_view array_name) {
  constexpr int64_t kMostDimensions = 8;
  const LibraryArgument* count = call.argument(count_name);
  const LibraryArgument* array = call.argument(array_name);
  if (count == nullptr || array == nullptr || count->value > kMostDimensions) return;
  for (int64_t index = 0; index < count->value; index++) {
    if (const auto extent = peek(reinterpret_cast<const Extent*>(array->value) + index))
      call.extents.push_back(*extent);
  }
}

// The parameter xDesc describes x, and one whose name ends in w is a filter.
void read_cudnn_tensors(const RawLibraryCall& raw, LibraryCall& call) {
  constexpr int kMostDimensions = 8;
  auto* get_tensor =
      sibling_function<int(int64_t, int, int*, int*, int*, int*)>(*raw.function, "cudnnGetTensorNdDescriptor");
  auto* get_filter =
      sibling_function<int(int64_t, int, int*, int*, int*, int*)>(*raw.function, "cudnnGetFilterNdDescriptor");
  if (get_tensor == nullptr || get_filter == nullptr) return;
  for (const std::string name : {"x", "dx", "a", "w", "dw", "y", "dy", "c"}) {
    const LibraryArgument* descriptor = call.argument(name + "Desc");
    if (descriptor == nullptr || !host_can_read(descriptor->value)) continue;
    std::array<int, kMostDimensions> extents{};
    std::array<int, kMostDimensions> strides{};
    int type = 0;
    int format = 0;
    int count = 0;
    const int status =
        name.ends_with('w')
            ? get_filter(descriptor->value, kMostDimensions, &type, &format, &count, extents.data())
            : get_tensor(descriptor->value, kMostDimensions, &type, &count, extents.data(), strides.data());
    if (status == 0 && count > 0 && count <= kMostDimensions)
      call.tensors.push_back({name, {extents.begin(), extents.begin() + count}, type});
  }
}

// cuDNN itself says what shape the output must have, and how much workspace the algorithm needs.
void read_convolution(const RawLibraryCall& raw, LibraryCall& call) {
  const auto value = [&](const std::string& name) {
    const LibraryArgument* argument = call.argument(name + "Desc");
    if (argument == nullptr) argument = call.argument("d" + name + "Desc");
    return argument != nullptr ? argument->value : 0;
  };
  constexpr size_t kOperands = 3;
  if (call.tensors.size() != kOperands || !host_can_read(value("conv"))) return;
  auto* get_output = sibling_function<int(int64_t, int64_t, int64_t, int, int*)>(
      *raw.function, "cudnnGetConvolutionNdForwardOutputDim");
  std::vector<int> extents(call.tensors[0].extents.size());
  if (get_output == nullptr ||
      get_output(value("conv"), value("x"), value("w"), static_cast<int>(extents.size()), extents.data()) != 0)
    return;
  call.expected_output.assign(extents.begin(), extents.end());

  // Each query takes the descriptors in the order of its function.
  if (call.argument("workSpace") == nullptr || !call.handle || call.handle->destroyed) return;
  auto* get_size = sibling_function<int(int64_t, int64_t, int64_t, int64_t, int64_t, int, uint64_t*)>(
      *raw.function, text("cudnnGet{}WorkspaceSize", call.function.substr(library_name(call.library).size())));
  std::vector<int64_t> descriptors;
  for (const LibraryArgument& argument : call.arguments) {
    if (argument.parameter.name.ends_with("Desc")) descriptors.push_back(argument.value);
  }
  if (uint64_t bytes = 0;
      get_size != nullptr && get_size(call.arguments[0].value, descriptors.at(0), descriptors.at(1), descriptors.at(2),
                                      descriptors.at(3), static_cast<int>(call.argument("algo")->value), &bytes) == 0)
    call.needed_workspace = bytes;
}

// A query of ours may have failed, and its reason is not the program's.
void forget_cudnn_reason(const RawLibraryCall& raw) {
  std::array<char, 2> unused{};
  if (auto* last_error = sibling_function<void(char*, size_t)>(*raw.function, "cudnnGetLastErrorString"))
    last_error(unused.data(), unused.size());
}

}  // namespace

void read_descriptors(const RawLibraryCall& raw, LibraryCall& call) {
  if (call.argument("Adesc") != nullptr) read_lt_product(raw, call);
  if (call.library == Library::cudnn) {
    read_cudnn_tensors(raw, call);
    read_convolution(raw, call);
    forget_cudnn_reason(raw);
  }
  read_extents<int32_t>(call, "nbDims", "dimA");
  if (call.function == "cufftXtMakePlanMany") {
    read_extents<int64_t>(call, "rank", "n");
  } else {
    read_extents<int32_t>(call, "rank", "n");
  }
}

std::optional<std::pair<int64_t, int64_t>> ranks_listed_with_one_gpu(const LibraryCall& call) {
  const LibraryArgument* list = call.argument("devlist");
  std::map<int, int64_t> rank_of_device;
  for (int64_t rank = 0; list != nullptr && rank < call.argument("ndev")->value; rank++) {
    const auto device = peek(reinterpret_cast<const int*>(list->value) + rank);
    if (!device) break;
    if (const auto [first, is_new] = rank_of_device.emplace(*device, rank); !is_new) return {{first->second, rank}};
  }
  return std::nullopt;
}

}  // namespace cudaguard
