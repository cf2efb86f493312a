// Red zones that push a block into another page of the GPU cost up to 2 MiB. Such blocks share 1/256 of its memory.
#pragma once

#include "calls/events.h"

namespace cudaguard {

bool is_worth_padding(const Allocate& request);

void record_padding(const Allocate& request);
void forget_padding_of(const Allocation& block);
void forget_padding_in(CUcontext context);

}  // namespace cudaguard
