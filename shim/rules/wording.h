// Phrases that several families share.
#pragma once

#include <cuda.h>

#include <string>

#include "report/finding.h"
#include "state/allocations.h"

namespace cudaguard {

// "`scale<float>`", or "a kernel" if it has no name.
std::string kernel_text(const std::string& symbol);

// Adds the name in full if `kernel_text` had to shorten it.
void add_full_name(Finding& finding, const std::string& symbol);

std::string stream_text(CUstream stream);

// "a device allocation of 4096 bytes"
std::string allocation_text(const Allocation& allocation);

// "the start of ..." or "16 bytes into ..."
std::string position_text(uintptr_t address, const Allocation& allocation);

void add_history(Finding& finding, const Allocation& allocation);
void add_site(Finding& finding, const char* label, const SiteUsage& site);

}  // namespace cudaguard
