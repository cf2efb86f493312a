#include "support/elf_image.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "support/address.h"

namespace cudaguard {
namespace {

std::string_view part_of(std::string_view bytes, uint64_t offset, uint64_t size = UINT64_MAX) {
  return bytes.substr(std::min(offset, bytes.size()), size);
}

std::string_view string_at(std::string_view strings, uint64_t offset) {
  const std::string_view rest = part_of(strings, offset);
  return rest.substr(0, rest.find('\0'));
}

}  // namespace

ElfImage::ElfImage(std::string_view bytes, std::shared_ptr<void> mapping) : mapping_(std::move(mapping)) {
  Elf64_Ehdr header{};
  if (bytes.size() < sizeof header || !bytes.starts_with(ELFMAG) || bytes[EI_CLASS] != ELFCLASS64) return;
  std::memcpy(&header, bytes.data(), sizeof header);
  machine_ = header.e_machine;
  const auto table =
      Section{.bytes = part_of(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr))}.rows<Elf64_Shdr>();
  const auto contents = [&](size_t index) {
    return index < table.size() ? part_of(bytes, table[index].sh_offset, table[index].sh_size) : "";
  };
  for (size_t index = 0; const Elf64_Shdr& each : table)
    sections_.push_back({string_at(contents(header.e_shstrndx), each.sh_name), each.sh_type, contents(index++),
                         contents(each.sh_link)});
}

ElfImage ElfImage::of_file(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return ElfImage("");
  const auto size = static_cast<size_t>(status.st_size);
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (file >= 0) close(file);
  if (start == MAP_FAILED) return ElfImage("");
  return ElfImage({static_cast<const char*>(start), size}, {start, [size](void* mapped) { munmap(mapped, size); }});
}

std::vector<ElfImage::Symbol> ElfImage::symbols(uint32_t table) const {
  std::vector<Symbol> all;
  if (const auto section = std::ranges::find(sections_, table, &Section::type); section != sections_.end()) {
    for (const Elf64_Sym& symbol : section->rows<Elf64_Sym>())
      all.push_back({symbol, string_at(section->strings, symbol.st_name)});
  }
  return all;
}

std::string ElfImage::build_id() const {
  const auto section = std::ranges::find(sections_, ".note.gnu.build-id", &Section::name);
  return section != sections_.end() ? build_id_in(section->bytes) : "";
}

std::string build_id_in(std::string_view notes) {
  for (Elf64_Nhdr note{}; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const uint64_t value_at = sizeof note + round_up(note.n_namesz, 4);
    if (note.n_type == NT_GNU_BUILD_ID && string_at(notes, sizeof note) == "GNU") {
      std::string digits;
      for (const uint8_t byte : part_of(notes, value_at, note.n_descsz))
        digits += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
      return digits;
    }
    notes = part_of(notes, value_at + round_up(note.n_descsz, 4));
  }
  return "";
}

std::vector<std::string_view> ElfImage::dynamic_strings(int64_t tag) const {
  std::vector<std::string_view> found;
  if (const auto section = std::ranges::find(sections_, uint32_t{SHT_DYNAMIC}, &Section::type);
      section != sections_.end()) {
    for (const Elf64_Dyn& entry : section->rows<Elf64_Dyn>()) {
      if (entry.d_tag == tag) found.push_back(string_at(section->strings, entry.d_un.d_val));
    }
  }
  return found;
}

}  // namespace cudaguard
