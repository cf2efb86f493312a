// The few questions that the command and the helper ask of libelf.
#pragma once

#include <gelf.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace cudaguard {

// A file that cannot be read as what it claims to be.
struct BadFile : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using ElfHandle = std::unique_ptr<Elf, decltype(&elf_end)>;

// An ELF file or an ar archive. It is read on demand and not mapped, so a large one takes little memory.
ElfHandle open_elf(int descriptor);
ElfHandle open_elf(std::string& bytes);
ElfHandle map_elf(const std::string& path);  // its descriptor stays open

struct Section {
  Elf_Scn* handle;
  GElf_Shdr header;
  std::string_view name;

  // Calls `visit` with each row of a table, which `read` fetches.
  template <class Row, class Visit>
  void for_each(Row* (*read)(Elf_Data*, int, Row*), const Visit& visit) const {
    Elf_Data* data = elf_getdata(handle, nullptr);
    Row row{};
    for (int index = 0; read(data, index, &row) != nullptr; index++) visit(row);
  }
};

// Throws BadFile if the table is cut off.
std::vector<Section> sections_of(Elf* elf);
const Section* find_section(const std::vector<Section>& sections, std::string_view name);

// The string that a row of the section refers to; empty if there is none.
std::string_view linked_string(Elf* elf, const Section& section, uint64_t offset);

template <class Visit>
void for_each_symbol(Elf* elf, const Visit& visit) {
  for (const Section& table : sections_of(elf)) {
    if (table.header.sh_type == SHT_SYMTAB)
      table.for_each(gelf_getsym, [&](const GElf_Sym& each) { visit(linked_string(elf, table, each.st_name), each); });
  }
}

}  // namespace cudaguard
