// Is it the program or the card?
#pragma once

#include "gpu/nvml.h"

namespace cudaguard {

enum class Blame { unknown, software, maybe_hardware, hardware };

struct Verdict {
  Blame blame = Blame::unknown;
  std::string evidence;
};

Verdict judge_hardware(const Health& health);

}  // namespace cudaguard
