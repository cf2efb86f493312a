#pragma once

#include "rules/arguments.h"

namespace cudaguard {

Finding bad_argument(const Work& launch, const Clue& clue);

}  // namespace cudaguard
