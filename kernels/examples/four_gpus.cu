// Fails as Caffe does with a script from a larger machine: first on the GPU numbers, then on the net's size.
#include <cstring>

#include "check.h"

void* allocate_blob() {
  void* blob = nullptr;
  check(cudaMalloc(&blob, size_t{768} << 20));
  return blob;
}

int main(int count, char** arguments) {
  if (count != 3) return std::puts("usage: four_gpus GPU,GPU,... BLOBS"), 2;
  for (char* gpu = std::strtok(arguments[1], ","); gpu != nullptr; gpu = std::strtok(nullptr, ",")) {
    check(cudaSetDevice(std::atoi(gpu)));
  }
  for (int blob = 0; blob < std::atoi(arguments[2]); blob++) allocate_blob();
}
