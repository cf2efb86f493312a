// Links to the driver, as a program that uses no runtime does.
#include <cuda.h>

#include <cstdio>

int main(int count, char** /*arguments*/) {
  if (count == 1) cuInit(0);
  CUdevice device = 0;
  std::printf("result %d\n", cuDeviceGet(&device, 17));
}
