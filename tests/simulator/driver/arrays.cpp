// CUDA arrays of floats, with one dimension.
#include <deque>
#include <vector>

#include "simulator/driver/state.h"

struct CUarray_st {
  std::vector<char> bytes;
};

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuArrayCreate(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* shape) {
  static std::deque<CUarray_st> arrays;
  return simulator::api(__func__, simulator::Needs::context, [&] {
    *array = &arrays.emplace_back(std::vector<char>(shape->Width * sizeof(float)));
    return CUDA_SUCCESS;
  });
}

CUresult cuMemcpyAtoD(CUdeviceptr to, CUarray from, size_t offset, size_t bytes) {
  return cuMemcpyHtoD(to, &from->bytes.at(offset), bytes);
}

CUresult cuMemcpyAtoH(void* to, CUarray from, size_t offset, size_t bytes) {
  return cuMemcpy(reinterpret_cast<CUdeviceptr>(to), reinterpret_cast<CUdeviceptr>(&from->bytes.at(offset)), bytes);
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
