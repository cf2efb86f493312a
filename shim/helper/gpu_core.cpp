// Reads the driver's core dump: an ELF file whose sections are tables, each linked to a row of its parent table
// (thread, warp, block, multiprocessor). Rows grow between driver versions, so a field may be missing.
#include <gelf.h>

#include <cstring>
#include <optional>
#include <span>

#include "helper/gpu_core_layout.h"
#include "helper/jobs.h"

namespace cudaguard::helper {
namespace {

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

std::vector<Table> tables(Elf* file, uint32_t type) {
  std::vector<Table> found;
  size_t count = 0;
  elf_getshdrnum(file, &count);
  for (size_t index = 0; index < count; index++) {
    if (const Table table(file, index); table.header.sh_type == type) found.push_back(table);
  }
  return found;
}

// The launch that a block belongs to, as launch_from in gpu/core_dump.cpp reads it.
std::string launch_of(Elf* core, const Table& blocks, size_t block) {
  constexpr size_t kShapeNumbers = 6;
  const uint32_t device = Table(core, blocks.header.sh_link).header.sh_info;
  std::string numbers;
  for (const Table& parameters : tables(core, kParameters)) {
    const Table grids(core, parameters.header.sh_link);
    const size_t grid = parameters.header.sh_info;
    if (grids.header.sh_type != kGrids || grids.header.sh_info != device ||
        grids.field<uint64_t>(grid, kGridId) != blocks.field<uint64_t>(block, kBlockGridId))
      continue;
    if (!numbers.empty()) return "";  // each context numbers its own grids
    for (size_t index = 0; index < kShapeNumbers; index++)
      numbers += (index != 0 ? " " : "") + std::to_string(grids.field(grid, kGridShape + index * sizeof(uint32_t)));
    for (const char byte : parameters.bytes) numbers += " " + std::to_string(static_cast<unsigned char>(byte));
  }
  return numbers;
}

struct Exception {
  uint32_t code = 0;
  uint64_t pc = 0;
  std::string block;
  std::string thread;
  std::string launch;
};

std::optional<Exception> thread_exception(Elf* core) {
  for (const Table& threads : tables(core, kThreads)) {
    for (size_t row = 0; row < threads.rows(); row++) {
      const uint32_t code = threads.field(row, kThreadException);
      if (code == 0) continue;
      const Table warps(core, threads.header.sh_link);
      const size_t warp = threads.header.sh_info;
      const uint64_t pc = warps.field(warp, kWarpErrorPcValid) != 0 ? warps.field<uint64_t>(warp, kWarpErrorPc)
                                                                    : threads.field<uint64_t>(row, kThreadPc);
      const Table blocks(core, warps.header.sh_link);
      return Exception{code, pc, blocks.index_text(warps.header.sh_info, kBlockIndex),
                       threads.index_text(row, kThreadIndex), launch_of(core, blocks, warps.header.sh_info)};
    }
  }
  return std::nullopt;
}

// All that is left when the warp had exited by the time the GPU stopped. Any grid in the dump may be a later one.
std::optional<Exception> multiprocessor_exception(Elf* core) {
  for (const Table& table : tables(core, kMultiprocessors)) {
    for (size_t row = 0; row < table.rows(); row++) {
      const uint32_t code = table.field(row, kMultiprocessorException);
      if (code == 0) continue;
      const bool has_pc = table.field(row, kMultiprocessorErrorPcValid) != 0;
      return Exception{code, has_pc ? table.field<uint64_t>(row, kMultiprocessorErrorPc) : 0, "", "", ""};
    }
  }
  return std::nullopt;
}

// The driver's own words for the exception, from release 580 on. They are in the string table that is not the
// sections'.
std::string exception_text(Elf* core, uint32_t code) {
  size_t count = 0;
  size_t section_names = 0;
  elf_getshdrnum(core, &count);
  elf_getshdrstrndx(core, &section_names);
  size_t strings = 1;
  while (strings < count && (strings == section_names || Table(core, strings).header.sh_type != SHT_STRTAB)) strings++;
  for (const Table& table : tables(core, kMultiprocessors)) {
    for (size_t row = 0; row < table.rows(); row++) {
      if (table.field(row, kMultiprocessorException) != code) continue;
      const char* words = elf_strptr(core, strings, table.field<uint64_t>(row, kMultiprocessorExceptionText));
      if (words != nullptr) return words;
    }
  }
  return "";
}

// A kernel's symbol spans the device functions that were placed inside it, so the widest match is the kernel.
std::string kernel_at(Elf* cubin, uint64_t pc) {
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

}  // namespace

void read_gpu_core(const ElfHandle& core) {
  std::optional<Exception> exception = thread_exception(core.get());
  if (!exception) exception = multiprocessor_exception(core.get());
  if (!exception) return;
  send({"exception", std::to_string(exception->code), "block", exception->block, "thread", exception->thread});
  send({"exception_text", exception_text(core.get(), exception->code), "launch", exception->launch});
  if (exception->pc == 0) return;
  for (const Table& image : tables(core.get(), kRelocatedImage)) {
    std::string copy(image.bytes.begin(), image.bytes.end());  // aligned and writable, as libelf wants it
    const ElfHandle cubin = open_elf(copy);
    if (const std::string kernel = kernel_at(cubin.get(), exception->pc); !kernel.empty()) {
      send({"kernel", kernel});
      const Fields frames = lines_in_cubin(cubin.get(), kernel, exception->pc);
      send({"line", frames.empty() ? "" : frames[1] + ":" + frames[2]});
      return;
    }
  }
}

}  // namespace cudaguard::helper
