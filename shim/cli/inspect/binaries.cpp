#include "cli/inspect/binaries.h"

#include <ar.h>
#include <unistd.h>

#include "cli/inspect/payload.h"
#include "support/text.h"

namespace cudaguard::inspect {
namespace {

void for_each_module(const ReadBytes& read, uint64_t begin, uint64_t size,
                     const std::function<void(const Fatbin&)>& visit) {
  if (!for_each_fatbin(read, begin, begin + size, visit)) throw BadFile("its GPU code is truncated or corrupt");
}

// A file that is one cubin or one PTX text.
void add_bare_image(const ReadBytes& read, uint64_t begin, uint64_t size, bool exact_architecture,
                    Inventory& inventory) {
  std::vector<Code> code = image_contents(read, begin);
  if (code.empty()) throw BadFile("it has no .target line, so it is not PTX");
  if (exact_architecture) code[0].suffix = 'a';
  inventory.add(read, {begin, {{code[0], begin, size, size}}});
}

// The addresses of the fatbins that were linked from relocatable parts. Their wrappers have version 2.
std::set<uint64_t> linked_fatbins(const std::vector<Section>& sections, const ReadBytes& read) {
  std::map<uint64_t, uint64_t> by_slot;
  if (const Section* wrappers = find_section(sections, ".nvFatBinSegment")) {
    const GElf_Shdr& header = wrappers->header;
    FatbinWrapper wrapper{};
    for (uint64_t at = 0; at < header.sh_size && read(header.sh_offset + at, &wrapper, sizeof wrapper);
         at += sizeof wrapper) {
      if (wrapper.version == 2) by_slot[header.sh_addr + at + offsetof(FatbinWrapper, fatbin)] = wrapper.fatbin;
    }
  }
  if (const Section* relocations = find_section(sections, ".rela.dyn")) {
    relocations->for_each(gelf_getrela, [&](const GElf_Rela& relocation) {
      if (by_slot.contains(relocation.r_offset)) by_slot[relocation.r_offset] = relocation.r_addend;
    });
  }
  std::set<uint64_t> addresses;
  for (const auto& [slot, address] : by_slot) addresses.insert(address);
  return addresses;
}

void read_elf(Elf* elf, uint64_t size, const ReadBytes& read, Inventory& inventory) {
  const std::vector<Section> sections = sections_of(elf);
  GElf_Ehdr header{};
  gelf_getehdr(elf, &header);
  const uint64_t base = elf_getbase(elf);
  if (header.e_machine == EM_CUDA)
    return add_bare_image(read, base, size, is_for_exact_architecture(sections), inventory);

  const Section* whole = find_section(sections, ".nv_fatbin");
  std::set<CodeSet> parts;
  if (const Section* relocatable = find_section(sections, "__nv_relfatbin")) {
    for_each_module(read, base + relocatable->header.sh_offset, relocatable->header.sh_size, [&](const Fatbin& part) {
      if (header.e_type == ET_REL || whole == nullptr) {
        inventory.add(read, part);
      } else {
        parts.insert(code_in(part));
      }
    });
  }
  if (whole == nullptr) return;
  const std::set<uint64_t> linked = parts.empty() ? std::set<uint64_t>() : linked_fatbins(sections, read);
  for_each_module(read, base + whole->header.sh_offset, whole->header.sh_size, [&](const Fatbin& module) {
    const bool has_parts = linked.contains(module.position - whole->header.sh_offset + whole->header.sh_addr);
    inventory.add(read, module, has_parts ? parts : std::set<CodeSet>());
  });
}

void read_static_library(int descriptor, uint64_t size, const ReadBytes& read, Inventory& inventory) {
  const ElfHandle archive = open_elf(descriptor);
  uint64_t end = SARMAG;
  for (Elf_Cmd next = ELF_C_READ; next != ELF_C_NULL;) {
    const ElfHandle member(elf_begin(descriptor, next, archive.get()), elf_end);
    const Elf_Arhdr* header = elf_getarhdr(member.get());
    if (header == nullptr) break;
    end = elf_getbase(member.get()) + header->ar_size;
    try {
      if (elf_kind(member.get()) == ELF_K_ELF) read_elf(member.get(), header->ar_size, read, inventory);
    } catch (const BadFile& problem) {
      throw BadFile(text("in its member {}, {}", header->ar_name, problem.what()));
    }
    next = elf_next(member.get());
  }
  if (end + 1 < size || end > size) throw BadFile("the archive is truncated or corrupt");
}

}  // namespace

Format format_of(std::string_view first_bytes, std::string_view name) {
  if (first_bytes.starts_with(ELFMAG)) return Format::elf;
  if (first_bytes.starts_with(ARMAG)) return lower_case(name).ends_with(".deb") ? Format::foreign : Format::ar;
  if (first_bytes.starts_with("!<thin>\n")) return Format::thin_ar;
  if (first_bytes.starts_with("PK\3\4")) return Format::zip;
  if (first_bytes.starts_with("\x50\xED\x55\xBA")) return Format::fatbin;
  return lower_case(name).ends_with(".ptx") ? Format::ptx : Format::foreign;
}

void read_binary(int descriptor, Format format, Inventory& inventory) {
  const ReadBytes read = reader_of(descriptor);
  const uint64_t size = lseek(descriptor, 0, SEEK_END);
  switch (format) {
    case Format::elf: return read_elf(open_elf(descriptor).get(), size, read, inventory);
    case Format::ar: return read_static_library(descriptor, size, read, inventory);
    case Format::ptx: return add_bare_image(read, 0, size, false, inventory);
    case Format::fatbin:
      return for_each_module(read, 0, size, [&](const Fatbin& module) { inventory.add(read, module); });
    case Format::thin_ar:
      throw BadFile("it is a thin archive, which holds only names; inspect its object files instead");
    default: throw BadFile("it is not an executable, library, object, cubin, fatbin, .ptx file or wheel");
  }
}

}  // namespace cudaguard::inspect
