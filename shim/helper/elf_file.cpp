#include "helper/elf_file.h"

#include <algorithm>

#include <fcntl.h>

namespace cudaguard {
namespace {

std::string_view string_at(Elf* elf, size_t table, uint64_t offset) {
  const char* found = elf_strptr(elf, table, offset);
  return found != nullptr ? found : "";
}

}  // namespace

ElfHandle open_elf(int descriptor) {
  elf_version(EV_CURRENT);
  return {elf_begin(descriptor, ELF_C_READ, nullptr), elf_end};
}

ElfHandle open_elf(std::string& bytes) {
  elf_version(EV_CURRENT);
  return {elf_memory(bytes.data(), bytes.size()), elf_end};
}

ElfHandle map_elf(const std::string& path) {
  elf_version(EV_CURRENT);
  return {elf_begin(open(path.c_str(), O_RDONLY | O_CLOEXEC), ELF_C_READ_MMAP, nullptr), elf_end};
}

std::vector<Section> sections_of(Elf* elf) {
  GElf_Ehdr header{};
  if (gelf_getehdr(elf, &header) == nullptr) throw BadFile("its ELF header is truncated or corrupt");
  if (header.e_shoff == 0) throw BadFile("its section table was stripped, so its GPU code cannot be found");
  size_t names = 0;
  std::vector<Section> sections;
  const bool has_names = elf_getshdrstrndx(elf, &names) == 0;
  for (Section next{}; (next.handle = elf_nextscn(elf, next.handle)) != nullptr; sections.push_back(next)) {
    if (gelf_getshdr(next.handle, &next.header) == nullptr) throw BadFile("its ELF section table is corrupt");
    next.name = string_at(elf, names, next.header.sh_name);
  }
  if (!has_names || sections.empty()) throw BadFile("it is truncated: its ELF section table lies past its end");
  return sections;
}

const Section* find_section(const std::vector<Section>& sections, std::string_view name) {
  const auto found = std::ranges::find(sections, name, &Section::name);
  return found != sections.end() && found->header.sh_type != SHT_NOBITS ? &*found : nullptr;
}

std::string_view linked_string(Elf* elf, const Section& section, uint64_t offset) {
  return string_at(elf, section.header.sh_link, offset);
}

}  // namespace cudaguard
