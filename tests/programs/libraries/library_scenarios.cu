#include <dlfcn.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "../scenario.h"
#include "library_api.h"

namespace {

const float kOne = 1;

void* new_blas() {
  void* blas = nullptr;
  cublasCreate_v2(&blas);
  return blas;
}

int multiply(void* blas, int m, int lda, float* c, int ldc) {
  float* inputs = device_floats(64 * 64);
  return HERE(cublasSgemm_v2(blas, kAsItIs, kAsItIs, m, 32, 16, &kOne, inputs, lda, inputs, 16, &kOne, c, ldc));
}

struct EightBitProduct {
  void *blas, *product, *narrow, *wide;

  explicit EightBitProduct(int operation_on_a) {
    cudaFree(nullptr);
    cublasLtCreate(&blas);
    cublasLtMatmulDescCreate(&product, kComputeInFloat, CUDA_R_32F);
    cublasLtMatmulDescSetAttribute(product, kTransposeA, &operation_on_a, sizeof operation_on_a);
    cublasLtMatrixLayoutCreate(&narrow, CUDA_R_8F_E4M3, 64, 64, 64);
    cublasLtMatrixLayoutCreate(&wide, CUDA_R_16BF, 64, 64, 64);
  }

  int search() {
    void* preference = nullptr;
    cublasLtMatmulPreferenceCreate(&preference);
    uint64_t result[64];
    int count = 0;
    return cublasLtMatmulAlgoGetHeuristic(blas, product, narrow, narrow, wide, wide, preference, 1, result, &count);
  }
};

}  // namespace

static int square_into(float* square, const float* factor) {
  const float one = 1, zero = 0;
  void* blas = nullptr;
  cublasCreate_v2(&blas);
  float value = 0;
  return cublasGemmEx(blas, kAsItIs, kAsItIs, 1, 1, 1, &one, factor, CUDA_R_32F, 1, factor, CUDA_R_32F, 1, &zero,
                      square, CUDA_R_32F, 1, kComputeInFloat, kDefaultAlgorithm) +
         cudaMemcpy(&value, square, sizeof value, cudaMemcpyDeviceToHost);
}

static float* on_device(float value) {
  float* place = device_floats(1);
  cudaMemcpy(place, &value, sizeof value, cudaMemcpyHostToDevice);
  return place;
}

SCENARIO(product_overflows) { show(HERE(square_into(device_floats(1), on_device(pick(1e30F, 1e10F))))); }

SCENARIO(product_overflows_at_the_start_of_a_buffer) {
  float* roomy = device_floats(64);
  cudaMemset(roomy, 0xFF, 64 * sizeof(float));
  cudaMemset(roomy, 0, sizeof(float));
  show(HERE(square_into(roomy, on_device(pick(1e30F, 1e10F)))));
}

// The product's last launch sees only a workspace.
SCENARIO(product_passes_on_a_missing_value) { show(square_into(device_floats(1), on_device(std::nanf("")))); }

__global__ void compute_integers_moved(int* out, const int* from, const int*, int) { *out = *from; }

// As a float, an index of -1 is a NaN.
SCENARIO(product_shares_an_arena_with_integers) {
  const float one = 1, zero = 0;
  float* arena = device_floats(64);
  int* none = reinterpret_cast<int*>(device_floats(1));
  cudaMemset(arena, 0, 64 * sizeof(float));
  cudaMemset(none, 0xFF, sizeof *none);
  compute_integers_moved<<<1, 1>>>(reinterpret_cast<int*>(arena + 32), none, none, 1);
  void* blas = nullptr;
  cublasCreate_v2(&blas);
  show(cublasGemmEx(blas, kAsItIs, kAsItIs, 1, 1, 1, &one, arena, CUDA_R_32F, 1, arena, CUDA_R_32F, 1, &zero,
                    arena + 16, CUDA_R_32F, 1, kComputeInFloat, kDefaultAlgorithm));
  int index = 0;
  cudaMemcpy(&index, arena + 32, sizeof index, cudaMemcpyDeviceToHost);
  show(index);
}

SCENARIO(row_major_leading_dimension) { show(multiply(new_blas(), 64, pick(16, 64), device_floats(64 * 32), 64)); }

SCENARIO(overflowed_size) { show(multiply(new_blas(), pick(INT32_MIN, 64), 64, device_floats(64 * 32), 64)); }

SCENARIO(mixed_types) {
  float* data = device_floats(64 * 64);
  show(HERE(cublasGemmEx(new_blas(), kAsItIs, kAsItIs, 64, 64, 64, &kOne, data, pick(CUDA_R_16F, CUDA_R_32F), 64, data,
                         CUDA_R_32F, 64, &kOne, device_floats(64 * 64), CUDA_R_32F, 64, kComputeInFloat,
                         kDefaultAlgorithm)));
}

SCENARIO(eight_bit_layout) {
  EightBitProduct p(pick(kAsItIs, kTransposed));
  float *in = device_floats(64 * 64), *out = device_floats(64 * 64), *space = device_floats(8 << 20), zero = 0;
  show(HERE(cublasLtMatmul(p.blas, p.product, &kOne, in, p.narrow, in, p.narrow, &zero, out, p.wide, out, p.wide,
                           nullptr, space, 32 << 20, nullptr)));
}

SCENARIO(product_of_other_shape) {
  EightBitProduct p(kTransposed);
  cublasLtMatrixLayoutCreate(&p.wide, CUDA_R_16BF, pick(32, 64), 64, 64);
  float *in = device_floats(64 * 64), *out = device_floats(64 * 64), *space = device_floats(8 << 20), zero = 0;
  show(HERE(cublasLtMatmul(p.blas, p.product, &kOne, in, p.narrow, in, p.narrow, &zero, out, p.wide, out, p.wide,
                           nullptr, space, 32 << 20, nullptr)));
}

// Both fail for a reason of their own. Only the near miss's search went on and found something.
SCENARIO(failed_search) {
  show(EightBitProduct(kAsItIs).search());
  if (near_miss) show(EightBitProduct(kTransposed).search());
  std::exit(1);
}

SCENARIO(handled_search) { show(EightBitProduct(kAsItIs).search()); }

SCENARIO(misaligned_slice) {
  int plan = 0;
  cufftPlan1d(&plan, 21, kDoubleToComplex, 1);
  auto* data = reinterpret_cast<double*>(device_floats(256));
  show(HERE(cufftExecD2Z(plan, data + pick(21, 22), device_floats(256))));
}

SCENARIO(destroyed_plan) {
  int plan = 0;
  cufftPlan1d(&plan, 32, kDoubleToComplex, 1);
  if (!near_miss) HERE(cufftDestroy(plan));
  show(HERE(cufftExecD2Z(plan, reinterpret_cast<double*>(device_floats(256)), device_floats(256))));
}

SCENARIO(null_handle) {
  float* data = device_floats(8);
  show(HERE(cublasSaxpy_v2(pick<void*>(nullptr, new_blas()), 8, &kOne, data, 1, data, 1)));
}

SCENARIO(host_scalar_in_device_mode) {
  void* blas = new_blas();
  float* data = device_floats(8);
  float rate = 0.5F;
  HERE(cublasSetPointerMode_v2(blas, kDeviceScalars));
  if (near_miss) cublasSetPointerMode_v2(blas, kHostScalars);
  HERE(cublasSaxpy_v2(blas, 8, &rate, data, 1, data, 1));
  show(cudaDeviceSynchronize());
}

SCENARIO(device_scalar_in_host_mode) {
  void* blas = new_blas();
  float* data = device_floats(8);
  if (near_miss) cublasSetPointerMode_v2(blas, kDeviceScalars);
  show(HERE(cublasSaxpy_v2(blas, 8, data, data, 1, data, 1)));
}

SCENARIO(short_matrix) {
  multiply(new_blas(), 64, 64, device_floats(64 * 32), pick(1 << 26, 64));
  show(cudaDeviceSynchronize());
}

SCENARIO(short_vector) {
  void* blas = new_blas();
  float* data = device_floats(8);
  HERE(cublasSaxpy_v2(blas, pick(1 << 30, 8), &kOne, data, 1, data, 1));
  show(cudaDeviceSynchronize());
}

// The library's call is healthy, and the program's own kernel is not.
SCENARIO(fault_after_library_call) {
  float* data = device_floats(8);
  cublasSaxpy_v2(new_blas(), 8, &kOne, data, 1, data, 1);
  HERE(store_at<<<1, 1>>>(data, pick(1L << 33, 0L)));
  show(cudaDeviceSynchronize());
  show(cublasSaxpy_v2(new_blas(), 8, &kOne, data, 1, data, 1) != 0);
}

SCENARIO(host_matrix_among_calls) {
  static float on_host[64 * 32];
  void* blas = new_blas();
  float *inputs = device_floats(64 * 64), *data = device_floats(64 * 32);
  cublasSgemm_v2(blas, kAsItIs, kAsItIs, 64, 32, 16, &kOne, inputs, 64, inputs, 16, &kOne, data, 64);
  multiply(blas, 64, 64, pick(&on_host[0], data), 64);
  show(cudaDeviceSynchronize());
}

SCENARIO(library_fault_in_graph) {
  void* blas = new_blas();
  float* data = device_floats(8);
  cudaStream_t stream = new_stream();
  cublasSetStream_v2(blas, stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
  HERE(cublasSaxpy_v2(blas, pick(1 << 30, 8), &kOne, data, 1, data, 1));
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiateWithFlags(&instance, graph, 0);
  cudaGraphLaunch(instance, stream);
  show(cudaDeviceSynchronize());
}

SCENARIO(handle_with_destroyed_stream) {
  void* blas = new_blas();
  float* data = device_floats(8);
  cudaStream_t stream = new_stream();
  cublasSetStream_v2(blas, stream);
  if (!near_miss) cudaStreamDestroy(stream);
  show(HERE(cublasSaxpy_v2(blas, 8, &kOne, data, 1, data, 1)));
}

// Cleaning up is no second attempt.
SCENARIO(sparse_product_too_large) {
  void* product = nullptr;
  cudaFree(nullptr);
  cusparseSpGEMM_createDescr(&product);
  show(HERE(cusparseSpGEMM_workEstimation()));
  cusparseSpGEMM_destroyDescr(product);
  std::exit(pick(1, 0));
}

SCENARIO(handle_of_other_device) {
  void* blas = new_blas();
  float* data = device_floats(8);
  cudaSetDevice(1);
  if (near_miss) cudaSetDevice(0);
  for (int repeat = 0; repeat < 2; repeat++) show(HERE(cublasSaxpy_v2(blas, 8, &kOne, data, 1, data, 1)));
}

SCENARIO(handles_pile_up) {
  size_t free = 0, total = 0;
  cudaMemGetInfo(&free, &total);
  device_floats((free - (size_t{4} << 30)) / sizeof(float));
  void* blas = nullptr;
  for (int step = 0; step < 1000 && cublasCreate_v2(&blas) == 0; step++) {
    if (near_miss) cublasDestroy_v2(blas);
  }
}

SCENARIO(huge_tensor) {
  void* tensor = nullptr;
  cudnnCreateTensorDescriptor(&tensor);
  show(HERE(cudnnSetTensor4dDescriptor(tensor, 0, 0, pick(4096, 4), 1024, 32, 32)));
}

// The program must still get the reason that the guard has read.
SCENARIO(bad_tensor_type) {
  void* tensor = nullptr;
  cudnnCreateTensorDescriptor(&tensor);
  show(HERE(cudnnSetTensor4dDescriptor(tensor, 0, pick(-7, 0), 1, 1, 1, 1)));
  for (int repeat = 0; repeat < 2; repeat++) {
    char reason[256];
    cudnnGetLastErrorString(reason, sizeof reason);
    std::printf("reason [%s]\n", reason);
  }
}

SCENARIO(short_dense_matrix) {
  void* matrix = nullptr;
  show(HERE(cusparseCreateDnMat(&matrix, 8, 8, pick(2, 8), device_floats(64), CUDA_R_32F, 1)));
}

// The program takes the log after the guard has borrowed it.
SCENARIO(own_log) {
  void* matrix = nullptr;
  float* data = device_floats(64);
  cusparseCreateDnMat(&matrix, 8, 8, 8, data, CUDA_R_32F, 1);
  cusparseLoggerSetMask(1);
  show(HERE(cusparseCreateDnMat(&matrix, 8, 8, pick(2, 8), data, CUDA_R_32F, 1)));
}

SCENARIO(short_factorisation) {
  void* solver = nullptr;
  cusolverDnCreate(&solver);
  auto* numbers = reinterpret_cast<int*>(device_floats(64));
  show(HERE(
      cusolverDnSgetrf(solver, 8, 4, device_floats(64), pick(4, 8), device_floats(1 << 20), numbers, numbers + 32)));
}

SCENARIO(odd_count) {
  constexpr int kDefaultGenerator = 100;
  void* generator = nullptr;
  curandCreateGenerator(&generator, kDefaultGenerator);
  show(HERE(curandGenerateNormal(generator, device_floats(8), pick(7, 8), 0.5F, 2)));
}

SCENARIO(library_sets_itself_up) {
  constexpr int kSobol64 = 203;
  void* generator = nullptr;
  curandCreateGenerator(&generator, kSobol64);
  curandSetStream(generator, new_stream());
  show(curandGeneratePoisson(generator, reinterpret_cast<unsigned*>(device_floats(12)), 12, 10));
  show(cudaDeviceSynchronize());
}

SCENARIO(two_ranks_on_one_gpu) {
  void* communicators[2];
  const int devices[] = {0, 0};
  cudaFree(nullptr);
  show(HERE(ncclCommInitAll(communicators, pick(2, 1), devices)));
}

// The stand-in takes the other rank to be on this GPU too.
SCENARIO(rank_on_a_taken_gpu) {
  NcclId id;
  ncclGetUniqueId(&id);
  void* communicator = nullptr;
  cudaFree(nullptr);
  show(HERE(ncclCommInitRank(&communicator, pick(2, 1), id, 0)));
}

SCENARIO(missing_interface) {
  setenv("NCCL_SOCKET_IFNAME", pick("absent0", "lo"), 1);
  NcclId id;
  cudaFree(nullptr);
  show(HERE(ncclGetUniqueId(&id)));
}

SCENARIO(rank_out_of_range) {
  NcclId id;
  ncclGetUniqueId(&id);
  void* communicator = nullptr;
  cudaFree(nullptr);
  show(HERE(ncclCommInitRank(&communicator, 1, id, pick(1, 0))));
}

// It returns 7, which as a status would be CUBLAS_STATUS_INVALID_VALUE.
SCENARIO(legacy_interface) { show(cublasIsamax(7, device_floats(8), 1)); }

// Nothing is mapped above the stack, so the hook must not read far beyond the call's arguments.
SCENARIO(top_of_coroutine_stack) {
  constexpr size_t kBytes = 1 << 20;
  char* stack =
      static_cast<char*>(mmap(nullptr, kBytes + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(stack + kBytes, 4096, PROT_NONE);
  ucontext_t outside, inside;
  getcontext(&inside);
  inside.uc_stack = {stack, 0, kBytes};
  inside.uc_link = &outside;
  makecontext(
      &inside,
      [] {
        void* tensor = nullptr;
        show(cudnnCreateTensorDescriptor(&tensor));
      },
      0);
  swapcontext(&outside, &inside);
}

SCENARIO(functions_without_status) {
  const NcclTeam team = ncclTeamWorld(nullptr);
  std::printf("%d %d %d %g\n", team.ranks, team.rank, team.stride, ncclOfALaterRelease(0.5F, 2));
}

SCENARIO(factorises_beside_freed_memory) {
  void* solver = nullptr;
  cusolverDnCreate(&solver);
  float* first = device_floats(64);
  float* second = device_floats(64);
  float* workspace = std::min(first, second);
  float* freed = std::max(first, second);
  HERE(cudaFree(freed));
  HERE(cusolverDnSgetrf(solver, 1, freed - workspace, pick(freed, workspace), 1, workspace, nullptr, nullptr));
}

SCENARIO(library_ignores_failed_clean_up) {
  cudaFree(nullptr);
  show(ncclCommDestroy(nullptr));
}
