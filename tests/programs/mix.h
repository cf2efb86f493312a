// The kernels of the generated programs. Their results depend on the order of all work, and the simulator runs them.
#pragma once

#include <cstdint>

// Also the layout of the kernels that take these one by one.
struct Mixing {
  uint32_t* to;
  const uint32_t* from;
  uint32_t count;
  uint32_t salt;
};

#ifdef __CUDACC__
__host__ __device__
#endif
    inline uint32_t
    mixed(uint32_t old, uint32_t other, uint32_t salt) {
  return old * 31 + other + salt;
}
