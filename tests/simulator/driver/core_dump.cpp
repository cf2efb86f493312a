// Writes a small core in the driver's format, and aborts from another thread, as the real driver does.
#include <elf.h>

#include <cstring>
#include <fstream>
#include <thread>

#include "simulator/driver/state.h"

namespace simulator {
namespace {

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Every kernel of an unloaded cubin starts at address 0, so the others are emptied.
std::string image_of(const CUfunc_st& kernel) {
  std::string cubin = kernel.cubin;
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(cubin.data());
  const auto* sections = reinterpret_cast<const Elf64_Shdr*>(&cubin[header->e_shoff]);
  for (const Elf64_Shdr* section = sections; section < sections + header->e_shnum; section++) {
    for (size_t at = 0; section->sh_type == SHT_SYMTAB && at < section->sh_size; at += sizeof(Elf64_Sym)) {
      auto* symbol = reinterpret_cast<Elf64_Sym*>(&cubin[section->sh_offset + at]);
      if (kernel.name != &cubin[sections[section->sh_link].sh_offset + symbol->st_name]) symbol->st_size = 0;
    }
  }
  return cubin;
}

std::string core_of(const CUfunc_st& kernel, const Shape& shape, std::string arguments) {
  constexpr uint32_t kPc = 0x20, kIllegalAddress = 14, kGridId = 9;
  const auto exception = static_cast<uint32_t>(number_setting("SIM_EXCEPTION", kIllegalAddress));
  // After a bad store the warp has often ended, and the grid in the dump may be the next launch's.
  const uint32_t has_ended = number_setting("SIM_WARP_ENDED", 0) != 0 ? 1 : 0;
  if (has_ended != 0) arguments.replace(8, std::string::npos, arguments.size() - 8, '\0');
  std::string file(sizeof(Elf64_Ehdr), '\0');
  std::string headers(sizeof(Elf64_Shdr), '\0');
  const auto add = [&](uint32_t type, uint32_t parent, const std::string& row) {
    headers += bytes_of(Elf64_Shdr{0, SHT_LOUSER + type, 0, 0, file.size(), row.size(), parent, 0, 1, row.size()});
    file += row;
  };
  add(13, 5, bytes_of(std::array<uint32_t, 6>{kGridId, 0, 3, 0, 0}));    // block (3, 0, 0)
  add(14, 1, bytes_of(std::array<uint32_t, 8>{kPc, 0, 0, 0, 0, 0, 1}));  // its warp
  add(15, 2,
      bytes_of(std::array<uint32_t, 10>{kPc, 0, 0, 0, 0, 17, 0, 0, has_ended != 0 ? 0 : exception}));  // thread 17
  add(7, 0, image_of(kernel));
  add(11, 0,
      bytes_of(std::array<uint32_t, 12>{0, 0, exception, has_ended, kPc, 0, 0, 0, 0, 0, 1}));  // the multiprocessor
  add(12, 0, bytes_of(std::array<uint32_t, 18>{kGridId}) + bytes_of(shape));
  add(18, 6, arguments);
  add(SHT_STRTAB - SHT_LOUSER, 0, '\0' + std::string("the driver's own words") + '\0');
  file.resize((file.size() + 7) / 8 * 8);
  Elf64_Ehdr header{
      {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT}, ET_CORE, EM_CUDA, EV_CURRENT};
  header.e_shoff = file.size();
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = headers.size() / sizeof(Elf64_Shdr);
  return file.replace(0, sizeof header, bytes_of(header)) + headers;
}

}  // namespace

void dump_core_if_asked(const CUfunc_st& kernel, const Shape& shape, const std::string& arguments) {
  if (setting("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "0") != "1" || !setting("CUDA_INJECTION64_PATH", "").empty()) return;
  // The driver has given up on a dump, and then called an assert a trap.
  if (number_setting("SIM_NO_DUMP", 0) != 0) {
    if (state().unnoticed_fault == CUDA_ERROR_ASSERT) state().unnoticed_fault = CUDA_ERROR_LAUNCH_FAILED;
    return;
  }
  const bool is_late = number_setting("SIM_LATE_DUMP", 0) != 0;
  if (is_late) state().unnoticed_fault = CUDA_SUCCESS;
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::string path = setting("CUDA_COREDUMP_FILE", "core.nvcudmp");
  for (const auto& [mark, value] : {std::pair{"%h", std::string(host.data())},
                                    {"%p", std::to_string(getpid())},
                                    {"%t", std::to_string(time(nullptr) - 2)}}) {
    if (const size_t at = path.find(mark); at != std::string::npos) path.replace(at, 2, value);
  }
  const auto write_dump = [path, core = core_of(kernel, shape, arguments)] { std::ofstream(path) << core; };
  if (!is_late) write_dump();
  std::thread([is_late, write_dump] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    if (is_late) write_dump();
    std::abort();
  }).detach();
}

}  // namespace simulator
