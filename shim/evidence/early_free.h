// Memory that went back to CUDA while work that uses it was still to end.
#pragma once

#include "evidence/uses.h"

namespace cudaguard {

struct EarlyFree {
  Allocation block;
  Actor user;
  CUstream stream = nullptr;
  bool is_in_graph = false;
};

}  // namespace cudaguard
