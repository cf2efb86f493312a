// Lists the code in a fatbin, a cubin or PTX text. Only headers are read, so nothing is decompressed.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "gpu/architecture.h"

namespace cudaguard {

// Copies bytes from a position, or returns false if they are not all there.
using ReadBytes = std::function<bool(uint64_t position, void* into, size_t size)>;

ReadBytes reader_of(std::string_view bytes);

// Empty for anything that is not GPU code.
std::vector<Code> image_contents(const ReadBytes& read, uint64_t position);

// What a program hands to the driver: an image, or the wrapper that nvcc puts around fatbins.
std::vector<Code> loaded_image_contents(const void* image);

// One list for each fatbin of a .nv_fatbin section.
std::vector<std::vector<Code>> section_contents(const ReadBytes& read, uint64_t begin, uint64_t end);

}  // namespace cudaguard
