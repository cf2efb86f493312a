#include "gpu/cubin_polling.h"

#include <array>

#include "gpu/cubin_reader.h"
#include "gpu/fatbin.h"

namespace cudaguard {
namespace {

using Instruction = std::array<uint64_t, 2>;

// A global or generic load, with an order of "strong" and a scope of the GPU or the system.
bool is_strong_load(const Instruction& instruction, int architecture) {
  const uint64_t opcode = instruction[0] & 0xFFE;
  if (opcode != 0x380 && opcode != 0x980) return false;
  const uint64_t order = instruction[1] >> 13 & 0xF;
  return order == 0xA || order == (architecture < 80 ? 0xB : 0x7);
}

bool has_strong_load(std::string_view code, int architecture) {
  for (CubinReader reader(code); reader.position() + sizeof(Instruction) <= code.size();) {
    if (is_strong_load(reader.fixed<Instruction>(), architecture)) return true;
  }
  return false;
}

}  // namespace

std::vector<std::string_view> kernels_that_may_poll(std::string_view cubin) try {
  constexpr std::string_view kCode = ".text.";
  std::vector<std::string_view> symbols;
  const std::vector<Code> contents = image_contents(reader_of(cubin), 0);
  if (contents.empty()) return symbols;
  for_each_section(cubin, [&](std::string_view name, const auto& bytes) {
    if (name.starts_with(kCode) && has_strong_load(bytes(), contents.front().architecture))
      symbols.push_back(name.substr(kCode.size()));
  });
  return symbols;
} catch (const std::out_of_range&) {
  return {};
}

}  // namespace cudaguard
