// The lines of GPU code. -lineinfo writes line tables and no units, so the tables are read directly.
#include <elfutils/libdw.h>

#include <cstring>

#include "helper/jobs.h"

namespace cudaguard::helper {
namespace {

// Every function's addresses start at zero, and only a relocation says which sequence of the table is whose. With the
// others moved far up, this kernel's rows come first, and so keep the numbers by which inlined code names its caller.
void move_other_functions(Elf* cubin, const std::string& kernel) {
  const std::vector<Section> sections = sections_of(cubin);
  const Section* table = find_section(sections, ".debug_line");
  const Section* symbols = find_section(sections, ".symtab");
  const Elf_Data* bytes = table != nullptr ? elf_getdata(table->handle, nullptr) : nullptr;
  if (symbols == nullptr || bytes == nullptr || bytes->d_size < sizeof(uint64_t)) return;
  const auto relocate = [&](const auto& relocation) {
    GElf_Sym symbol{};
    gelf_getsym(elf_getdata(symbols->handle, nullptr), GELF_R_SYM(relocation.r_info), &symbol);
    const uint64_t start = linked_string(cubin, *symbols, symbol.st_name) == kernel ? 0 : uint64_t{1} << 48;
    if (relocation.r_offset <= bytes->d_size - sizeof start)
      std::memcpy(static_cast<char*>(bytes->d_buf) + relocation.r_offset, &start, sizeof start);
  };
  if (const Section* relocations = find_section(sections, ".rela.debug_line"))
    relocations->for_each(gelf_getrela, relocate);
  if (const Section* relocations = find_section(sections, ".rel.debug_line"))
    relocations->for_each(gelf_getrel, relocate);
}

}  // namespace

Fields lines_in_cubin(Elf* cubin, const std::string& kernel, uint64_t pc) {
  const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(dwarf_begin_elf(cubin, DWARF_C_READ, nullptr), dwarf_end);
  Dwarf_Line* best = nullptr;
  Dwarf_Lines* table_of_best = nullptr;
  Dwarf_Addr best_address = 0;
  Dwarf_CU* unit = nullptr;
  Dwarf_Lines* lines = nullptr;
  size_t count = 0;
  for (Dwarf_Off at = 0; dwarf_next_lines(dwarf.get(), at, &at, &unit, nullptr, nullptr, &lines, &count) == 0;) {
    for (size_t index = 0; index < count; index++) {
      Dwarf_Line* line = dwarf_onesrcline(lines, index);
      Dwarf_Addr address = 0;
      dwarf_lineaddr(line, &address);
      if (address > pc || address < best_address) continue;
      bool past_the_end = false;
      dwarf_lineendsequence(line, &past_the_end);
      best = past_the_end ? nullptr : line;
      table_of_best = lines;
      best_address = address;
    }
  }
  Fields frames;
  for (int number = 0; dwarf_lineno(best, &number) == 0;) {
    Dwarf_Line* caller = dwarf_linecontext(table_of_best, best);
    const char* inlined = caller != nullptr ? dwarf_linefunctionname(dwarf.get(), best) : nullptr;
    const char* file = dwarf_linesrc(best, nullptr, nullptr);
    if (file == nullptr) break;
    frames.insert(frames.end(), {inlined != nullptr ? inlined : kernel, file, std::to_string(number)});
    best = std::less()(caller, best) ? caller : nullptr;
  }
  return frames;
}

void find_kernel_lines(const std::string& kernel, uint64_t offset, std::string cubin) {
  const ElfHandle elf = open_elf(cubin);
  move_other_functions(elf.get(), kernel);
  send(lines_in_cubin(elf.get(), kernel, offset));
}

}  // namespace cudaguard::helper
