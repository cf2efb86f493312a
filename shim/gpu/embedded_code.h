// Puts a file of kernels/ into the object, as machine code and as PTX.
#pragma once

#include "gpu/driver.h"

// Defines load_embedded_NAME(CUmodule*). The machine code needs a CUDA 13 driver; the PTX serves older ones.
#define EMBED_KERNELS(name)                                                                                  \
  asm(".pushsection .rodata." #name                                                                          \
      "_kernels, \"a\"\n.balign 16\n"                                                                        \
      "cudaguard_" #name "_fatbin: .incbin \"" #name                                                         \
      ".fatbin\"\n"                                                                                          \
      "cudaguard_" #name "_ptx: .incbin \"" #name ".ptx\"\n.byte 0\n.popsection");                           \
  extern "C" [[gnu::visibility("hidden")]] const char cudaguard_##name##_fatbin[], cudaguard_##name##_ptx[]; \
  static bool load_embedded_##name(CUmodule* module) {                                                       \
    return cudaguard::driver().load_module(module, cudaguard_##name##_fatbin) ||                             \
           cudaguard::driver().load_module(module, cudaguard_##name##_ptx);                                  \
  }
