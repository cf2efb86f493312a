// Stand-ins for NVIDIA's libraries. Each is this file, linked so that it exports only its own functions.
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string>
#include <utility>

#include "../programs/libraries/library_api.h"

// By its name, the simulator scripts it as a store, and the guard lets it share a marker, as cuBLAS's kernels do.
__global__ void splitKreduce_store_at(const float* data, long index) { const_cast<float*>(data)[index] = 1; }

// Scripted as that of tests/programs/walk.h; a step of 0 reads.
__global__ void walk(float*, long, long, int, int) {}

__global__ void factorise(float*, float*) {}

// No patch sees what it touches, as with a kernel that loads and stores through TMA.
struct Descriptors {
  const void* addresses[3];
};
__global__ void product_through_descriptors(Descriptors) {}

// The simulator multiplies floats for it.
__global__ void compute_times_untyped(void*, const void*, const void*, int) {}
__global__ void compute_choose_untyped(void*, const void*, const void*, int) {}

namespace {

constexpr int kBlasNotInitialized = 1, kBlasNoMemory = 3, kBlasInvalidValue = 7, kBlasExecutionFailed = 13;
constexpr int kBlasNotSupported = 15;

struct BlasHandle {
  void* workspace = nullptr;
  cudaStream_t stream = nullptr;
  int pointer_mode = kHostScalars;
};

using Attributes = std::array<int64_t, 8>;  // by number

int touch(void* handle, const float* data, long index) {
  splitKreduce_store_at<<<1, 1, 0, static_cast<BlasHandle*>(handle)->stream>>>(data, index);
  return cudaGetLastError() == cudaSuccess ? 0 : kBlasExecutionFailed;
}

int launch_product(void* stream, Descriptors descriptors = {}) {
  product_through_descriptors<<<1, 1, 0, static_cast<cudaStream_t>(stream)>>>(descriptors);
  return 0;
}

int get_attribute(void* descriptor, int attribute, void* value, size_t size, size_t* written) {
  std::memcpy(value, &(*static_cast<Attributes*>(descriptor))[attribute], *written = size);
  return 0;
}

int check_product(void* product, void* a_layout) {
  const bool is_eight_bit = (*static_cast<Attributes*>(a_layout))[0] == CUDA_R_8F_E4M3;
  return is_eight_bit && (*static_cast<Attributes*>(product))[kTransposeA] != kTransposed ? kBlasNotSupported : 0;
}

thread_local const char* last_error = "";
std::set<int> plans;
void (*log_callback)(int, const char*, const char*) = nullptr;
FILE* log_file = stdout;
int log_mask = 0;

}  // namespace

int cublasCreate_v2(void** handle) {
  auto* made = new BlasHandle;
  *handle = made;
  cudaStreamCreateWithFlags(&made->stream, cudaStreamDefault);
  return cudaMalloc(&made->workspace, 8 << 20) == cudaSuccess ? 0 : kBlasNoMemory;
}

int cublasDestroy_v2(void* handle) { return cudaFree(static_cast<BlasHandle*>(handle)->workspace); }

int cublasSetStream_v2(void* handle, void* stream) {
  static_cast<BlasHandle*>(handle)->stream = static_cast<cudaStream_t>(stream);
  return 0;
}

int cublasSetPointerMode_v2(void* handle, int mode) {
  static_cast<BlasHandle*>(handle)->pointer_mode = mode;
  return 0;
}

int cublasGetPointerMode_v2(void* handle, int* mode) {
  *mode = static_cast<BlasHandle*>(handle)->pointer_mode;
  return 0;
}

int cublasSaxpy_v2(void* handle, int n, const float* alpha, const float*, int, float* y, int) {
  if (handle == nullptr) return kBlasNotInitialized;
  if (static_cast<BlasHandle*>(handle)->pointer_mode == kDeviceScalars) return touch(handle, alpha, 0);
  return *alpha != 0 ? touch(handle, y, n - 1) : 0;
}

int cublasSgemm_v2(void* handle, int transa, int, int m, int n, int k, const float*, const float* a, int lda,
                   const float*, int, const float*, float* c, int ldc) {
  if (m < 0 || lda < (transa == kAsItIs ? m : k)) return kBlasInvalidValue;
  touch(handle, a, 0);  // as the real one does, it launches two kernels
  return touch(handle, c, long{ldc} * (n - 1) + m - 1);
}

int cublasGemmEx(void* handle, int, int, int m, int n, int k, const void*, const void* a, int a_type, int,
                 const void* b, int b_type, int, const void*, void* c, int, int, int, int) {
  if (m == 1 && n == 1 && k == 1) {
    // As a product that is split along k does, it goes through a workspace.
    static void* workspace = nullptr;
    if (workspace == nullptr) cudaMalloc(&workspace, sizeof(float));
    compute_times_untyped<<<1, 1, 0, static_cast<BlasHandle*>(handle)->stream>>>(workspace, a, b, 1);
    compute_choose_untyped<<<1, 1, 0, static_cast<BlasHandle*>(handle)->stream>>>(c, workspace, workspace, 1);
    return 0;
  }
  static const void* left_over = nullptr;  // as padding may hold
  const Descriptors descriptors{{a, b, std::exchange(left_over, a)}};
  return a_type != b_type ? kBlasNotSupported : launch_product(static_cast<BlasHandle*>(handle)->stream, descriptors);
}

int cublasGemmStridedBatchedEx(void* handle, int, int, int, int, int, const void*, const void*, int, int, long long,
                               const void*, int, int, long long, const void*, void*, int, int, long long, int, int,
                               int) {
  return launch_product(static_cast<BlasHandle*>(handle)->stream);
}

int cublasIsamax(int n, const float*, int) { return n; }
int cublasIsamax_v2(void*, int, const float*, int, int*) { return 0; }

int cublasLtCreate(void** handle) {
  *handle = new Attributes;
  return 0;
}

int cublasLtMatmulPreferenceCreate(void** preference) { return cublasLtCreate(preference); }

int cublasLtMatmulDescCreate(void** product, int compute_type, int) {
  constexpr int kFillsAll = 2;
  *product = new Attributes{compute_type, 0, 0, 0, 0, 0, kFillsAll};
  return 0;
}

int cublasLtMatmulDescSetAttribute(void* product, int attribute, const void* value, size_t) {
  (*static_cast<Attributes*>(product))[attribute] = *static_cast<const int*>(value);
  return 0;
}

int cublasLtMatmulDescGetAttribute(void* product, int attribute, void* value, size_t size, size_t* written) {
  return get_attribute(product, attribute, value, size, written);
}

int cublasLtMatrixLayoutCreate(void** layout, int type, uint64_t rows, uint64_t columns, int64_t ld) {
  *layout = new Attributes{type, 0, static_cast<int64_t>(rows), static_cast<int64_t>(columns), ld, 1};
  return 0;
}

int cublasLtMatrixLayoutSetAttribute(void* layout, int attribute, const void* value, size_t size) {
  return cublasLtMatmulDescSetAttribute(layout, attribute, value, size);
}

int cublasLtMatrixLayoutGetAttribute(void* layout, int attribute, void* value, size_t size, size_t* written) {
  return get_attribute(layout, attribute, value, size, written);
}

int cublasLtMatmulAlgoGetHeuristic(void*, void* product, void* a, void*, void*, void*, void*, int, void*, int*) {
  return check_product(product, a);
}

int cublasLtMatmul(void*, void* product, const void*, const void*, void* a_layout, const void*, void*, const void*,
                   const void*, void*, void*, void* d_layout, const void*, void*, size_t, void* stream) {
  if ((*static_cast<Attributes*>(a_layout))[3] != (*static_cast<Attributes*>(d_layout))[2]) return kBlasInvalidValue;
  const int status = check_product(product, a_layout);
  return status != 0 ? status : launch_product(stream);
}

int cudnnCreateTensorDescriptor(void** tensor) { return cublasLtCreate(tensor); }

int cudnnSetTensor4dDescriptor(void*, int, int type, int n, int c, int h, int w) {
  constexpr int kBadParam = 2000, kNotSupported = 3000;
  if (type < 0) last_error = "the type is not valid";
  if (type < 0) return kBadParam;
  return 1.0 * n * c * h * w > INT32_MAX ? kNotSupported : 0;
}

void cudnnGetLastErrorString(char* message, size_t size) {
  std::snprintf(message, size, "%s", std::exchange(last_error, ""));
}

int cusparseSpGEMM_createDescr(void** product) { return cublasLtCreate(product); }
int cusparseSpGEMM_destroyDescr(void*) { return 0; }

int cusparseSpGEMM_workEstimation() {
  constexpr int kInsufficientResources = 11;
  return kInsufficientResources;
}

int cufftPlan1d(int* plan, int, int, int) {
  plans.insert(*plan = static_cast<int>(plans.size()) + 1);
  return cudaFree(nullptr);
}

int cufftExecD2Z(int plan, double* input, void*) {
  constexpr int kInvalidPlan = 1, kInvalidValue = 4;
  if (plans.count(plan) == 0) return kInvalidPlan;
  return reinterpret_cast<uintptr_t>(input) % 16 != 0 ? kInvalidValue : 0;
}

int cufftDestroy(int plan) { return plans.erase(plan) == 0; }

int cusparseCreateDnMat(void**, int64_t rows, int64_t, int64_t ld, void*, int, int) {
  constexpr int kInvalidValue = 3;
  if (ld >= rows) return 0;
  if (log_mask != 0 && log_callback != nullptr) log_callback(1, __func__, "dimension mismatch");
  if (log_mask != 0) std::fputs("[CUSPARSE][Error] dimension mismatch\n", log_file);
  return kInvalidValue;
}

int cusparseLoggerSetCallback(void (*callback)(int, const char*, const char*)) { return log_callback = callback, 0; }
int cusparseLoggerSetFile(FILE* file) { return log_file = file, 0; }
int cusparseLoggerSetMask(int mask) { return log_mask = mask, 0; }

int cusolverDnCreate(void** handle) { return cublasCreate_v2(handle); }

// The real one returns success for too small a leading dimension. It also gives its kernel a pointer past a small
// workspace, which that never follows. Here that is for one row, and `columns` floats on.
int cusolverDnSgetrf(void*, int rows, int columns, float* matrix, int, float* workspace, int*, int*) {
  if (rows == 1) factorise<<<1, 1>>>(matrix, workspace + columns);
  return 0;
}

int curandCreateGenerator(void** generator, int) { return cublasLtCreate(generator); }

int curandSetStream(void* generator, void* stream) {
  *static_cast<void**>(generator) = stream;
  return 0;
}

// As the real one does, it copies its tables on the default stream, and reads them on the caller's with no wait.
int curandGeneratePoisson(void* generator, unsigned*, size_t, double) {
  const std::array<float, 8> table{};
  float* on_gpu = nullptr;
  cudaMalloc(&on_gpu, sizeof table);
  cudaMemcpy(on_gpu, table.data(), sizeof table, cudaMemcpyHostToDevice);
  walk<<<1, 1024, 0, *static_cast<cudaStream_t*>(generator)>>>(on_gpu, 0, 1, table.size(), 0);
  return 0;
}

// The floats must come through the hook unchanged.
int curandGenerateNormal(void*, float*, size_t count, float mean, float deviation) {
  constexpr int kOutOfRange = 104, kLengthNotMultiple = 105;
  if (mean != 0.5F || deviation != 2) return kOutOfRange;
  return count % 2 != 0 ? kLengthNotMultiple : 0;
}
