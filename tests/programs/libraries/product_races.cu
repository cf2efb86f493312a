// Products in half precision, whose kernels use TMA. Each races with a memset or a copy on another stream.
#include "../../../shim/api/cudaguard.h"
#include "../walk.h"
#include "library_api.h"

namespace {

constexpr int kSide = 512;
constexpr size_t kHalf = 2, kLine = kSide * kHalf, kMatrix = kSide * kLine;
const float kOne = 1, kZero = 0;

struct Product {
  cudaStream_t stream = new_stream();
  cudaStream_t other = new_stream();
  char* a = room();
  char* b = room();
  char* c = room();
  void* blas = nullptr;
  void* lt = nullptr;

  Product() {
    cublasCreate_v2(&blas);
    cublasSetStream_v2(blas, stream);
    cublasLtCreate(&lt);
    cudaDeviceSynchronize();
  }
  ~Product() { show(cudaDeviceSynchronize()); }

  static char* room() {
    float* data = device_floats(kMatrix);
    cudaMemset(data, 0, kMatrix * sizeof(float));
    return reinterpret_cast<char*>(data);
  }

  [[nodiscard]] int gemm(int ldc) const {
    return cublasGemmEx(blas, kAsItIs, kAsItIs, kSide, kSide, kSide, &kOne, a, CUDA_R_16F, kSide, b, CUDA_R_16F, kSide,
                        &kZero, c, CUDA_R_16F, ldc, kComputeInFloat, kDefaultAlgorithm);
  }

  void multiply(int ldc) const { show(HERE(gemm(ldc))); }

  void multiply_three(long long stride_of_a) const {
    constexpr long long kStride = kSide * kSide;
    show(HERE(cublasGemmStridedBatchedEx(blas, kAsItIs, kAsItIs, kSide, kSide, kSide, &kOne, a, CUDA_R_16F, kSide,
                                         stride_of_a, b, CUDA_R_16F, kSide, kStride, &kZero, c, CUDA_R_16F, kSide,
                                         kStride, 3, kComputeInFloat, kDefaultAlgorithm)));
  }

  void clear(char* at) const {
    show(HERE(DRIVER(cuMemsetD8Async)(reinterpret_cast<CUdeviceptr>(at), 0, kHalf, other)));
  }
};

void* layout_by_rows(int rows, int columns, int leading_dimension) {
  void* layout = nullptr;
  cublasLtMatrixLayoutCreate(&layout, CUDA_R_16F, rows, columns, leading_dimension);
  cublasLtMatrixLayoutSetAttribute(layout, kOrderOfLayout, &kByRows, sizeof kByRows);
  return layout;
}

}  // namespace

// The near miss frees the input of an earlier product instead.
SCENARIO(product_is_replayed_over_a_freed_input) {
  Product product;
  char* earlier = product.a;
  char* input = earlier + 2 * kMatrix;
  for (char* tensor : {earlier, input}) CUDAGUARD_ALLOCATED(tensor, kMatrix, 0, nullptr);
  product.multiply(kSide);
  product.a = input;
  cudaGraphExec_t instance = captured(product.stream, [&] { product.multiply(kSide); });
  HERE(CUDAGUARD_FREED(pick(input, earlier)));
  show(HERE(cudaGraphLaunch(instance, product.stream)));
}

SCENARIO(product_races_for_its_result) {
  const Product product;
  product.multiply(kSide);
  product.clear(product.c + kMatrix - pick(kHalf, size_t{0}));
}

SCENARIO(product_races_between_columns) {
  const Product product;
  product.multiply(2 * kSide);
  product.clear(product.c + pick(2, 3) * kLine);
}

// In the near miss both read.
SCENARIO(product_races_for_its_input) {
  const Product product;
  char* target = pick(product.b, product.c + kMatrix);
  show(HERE(COPY_ASYNC(target, product.a, kLine, product.other)));
  product.multiply(kSide);
}

// In the near miss the whole batch shares the first matrix of A.
SCENARIO(product_races_late_in_a_batch) {
  const Product product;
  product.multiply_three(pick(kSide * kSide, 0));
  product.clear(product.a + 2 * kMatrix);
}

SCENARIO(product_races_between_rows) {
  const Product product;
  void* description = nullptr;
  cublasLtMatmulDescCreate(&description, kComputeInFloat, CUDA_R_32F);
  void* square = layout_by_rows(kSide, kSide, kSide);
  void* narrow = layout_by_rows(kSide, kSide / 2, kSide);
  show(HERE(cublasLtMatmul(product.lt, description, &kOne, product.a, square, product.b, narrow, &kZero, product.c,
                           narrow, product.c, narrow, nullptr, nullptr, 0, product.stream)));
  product.clear(product.c + kLine / 2 - pick(kHalf, size_t{0}));
}

// The last product has the first one's numbers, and the second one's result.
SCENARIO(product_repeats_a_shape_in_other_memory) {
  Product product;
  show(product.gemm(2 * kSide));
  product.c = Product::room();
  cudaDeviceSynchronize();
  show(product.gemm(kSide));
  cudaDeviceSynchronize();
  product.multiply(2 * kSide);
  product.clear(product.c + pick(2 * kLine, kLine));
}
