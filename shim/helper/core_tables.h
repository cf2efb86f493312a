// The driver's core dump is an ELF file whose sections are tables, each linked to a row of its parent table
// (thread, warp, block, multiprocessor). Rows grow between driver versions, so a field may be missing.
#pragma once

#include <cstring>
#include <span>

#include "helper/gpu_core_layout.h"
#include "helper/jobs.h"

namespace cudaguard::helper {

struct Table {
  GElf_Shdr header{};
  std::span<char> bytes;

  Table(Elf* core, size_t index) {
    Elf_Scn* section = elf_getscn(core, index);
    gelf_getshdr(section, &header);
    const Elf_Data* data = elf_rawdata(section, nullptr);
    if (data != nullptr && data->d_buf != nullptr) bytes = {static_cast<char*>(data->d_buf), data->d_size};
  }

  [[nodiscard]] size_t rows() const { return header.sh_entsize != 0 ? bytes.size() / header.sh_entsize : 0; }

  template <class T = uint32_t>
  [[nodiscard]] T field(size_t row, size_t offset) const {
    T value = 0;
    if (row < rows() && offset + sizeof value <= header.sh_entsize) {
      std::memcpy(&value, &bytes[row * header.sh_entsize + offset], sizeof value);
    }
    return value;
  }

  [[nodiscard]] std::string index_text(size_t row, size_t offset) const {
    return "(" + std::to_string(field(row, offset)) + ", " + std::to_string(field(row, offset + 4)) + ", " +
           std::to_string(field(row, offset + 8)) + ")";
  }
};

inline std::vector<Table> tables(Elf* file, uint32_t type) {
  std::vector<Table> found;
  size_t count = 0;
  elf_getshdrnum(file, &count);
  for (size_t index = 0; index < count; index++) {
    if (const Table table(file, index); table.header.sh_type == type) found.push_back(table);
  }
  return found;
}

// A kernel's symbol spans the device functions that were placed inside it, so the widest match is the kernel.
inline std::string kernel_at(Elf* cubin, uint64_t pc) {
  std::string widest;
  uint64_t widest_size = 0;
  for_each_symbol(cubin, [&](std::string_view name, const GElf_Sym& symbol) {
    const bool holds_it = pc >= symbol.st_value && pc - symbol.st_value < symbol.st_size;
    if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !holds_it || symbol.st_size <= widest_size) return;
    widest = name;
    widest_size = symbol.st_size;
  });
  return widest;
}

}  // namespace cudaguard::helper
