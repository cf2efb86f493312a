// A call of one of NVIDIA's libraries, and what became of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evidence/allocation.h"
#include "gpu/device.h"
#include "libraries/tables/libraries.h"
#include "libraries/tables/signatures.h"

namespace cudaguard {

// A cuFFT plan and a cuRAND generator count as handles too.
struct LibraryHandle {
  std::string_view created_by;  // the function
  uintptr_t creator = 0;        // the address that it returned to
  CUcontext context = nullptr;
  int device = -1;
  const Stack* created_at = nullptr;
  bool destroyed = false;
  const Stack* destroyed_at = nullptr;
  uint64_t complex_bytes = 0;  // of one number in a plan, if its type was seen
  bool scalars_on_device = false;
  const Stack* pointer_mode_set_at = nullptr;
};

struct LibraryArgument {
  LibraryParameter parameter;
  int64_t value = 0;
  AddressDescription memory{};  // of a buffer or a scalar
};

struct Matrix {
  std::string name;
  int64_t rows = 0;  // this and the next: as it is stored
  int64_t columns = 0;
  int64_t leading_dimension = 0;
  std::optional<int> type{};  // a cudaDataType
  bool is_transposed = false;
  bool is_row_major = false;
  std::optional<AddressDescription> memory{};  // none for an array of matrices, or if only its layout was given
  int64_t batch_count = 1;
  int64_t batch_stride = 0;  // in elements
};

struct LibraryTensor {
  std::string name;
  std::vector<int64_t> extents;
  int type = 0;  // a cudnnDataType_t
};

struct LibraryCall {
  Library library = Library::cublas;
  std::string function;  // its plain name
  std::vector<LibraryArgument> arguments{};
  std::vector<Matrix> matrices{};
  std::optional<int> compute_type{};  // a cublasComputeType_t
  std::vector<int64_t> extents{};     // of a tensor or a transform
  std::optional<LibraryHandle> handle{};
  std::vector<LibraryTensor> tensors{};    // of a convolution: its input, its filter and its output
  std::vector<int64_t> expected_output{};  // this and the next: as cuDNN computes them
  uint64_t needed_workspace = 0;

  [[nodiscard]] const LibraryArgument* argument(std::string_view name) const;
  [[nodiscard]] const Matrix* matrix(std::string_view name) const;
};

// The matrices of a function that gives their shapes in its arguments.
std::vector<Matrix> matrices_of(const LibraryCall& call, const LibrarySignature& signature);

struct CurrentContext {
  CUcontext context = nullptr;
  int device = -1;
  const Stack* made_current_at = nullptr;
};

// The live handles that one place has created.
struct HandlePile {
  LibraryHandle example;
  uint64_t count = 0;
};

// NCCL found none that it may use.
struct MissingInterface {
  std::optional<std::string> asked_for;  // NCCL_SOCKET_IFNAME
  std::vector<std::string> present;      // those that are up and have an address
};

struct LibraryFailure {
  LibraryCall call;
  int code = 0;
  std::string reason{};  // in the library's own words
  int architecture = 0;  // of the current GPU; zero if there is none
  CurrentContext current{};
  std::optional<std::pair<int64_t, int64_t>> ranks_on_one_gpu{};
  std::optional<int64_t> local_rank{};
  size_t visible_gpus = 0;
  std::optional<MissingInterface> missing_interface{};
  std::optional<HandlePile> pile{};
  bool from_python = false;
};

}  // namespace cudaguard
