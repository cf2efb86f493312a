// A GoogleTest suite that passes, though one of its tests swallows a CUDA error.
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

TEST(Devices, First) { EXPECT_EQ(cudaSetDevice(0), cudaSuccess); }

TEST(Devices, Swallows) {
  cudaSetDevice(9);
  EXPECT_NE(cudaGetLastError(), cudaSuccess);
}

TEST(Devices, Last) { EXPECT_EQ(cudaSetDevice(0), cudaSuccess); }
