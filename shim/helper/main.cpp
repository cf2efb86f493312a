// Reads ELF and DWARF for a guarded process: see support/helper_process.h.
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "helper/jobs.h"

namespace cudaguard::helper {

void send(const Fields& fields) {
  for (const std::string& field : fields) std::cout << field << '\0';
  std::cout.flush();  // what is done counts, even if time runs out later
}

ElfHandle open_elf(const std::string& path) {
  return {elf_begin(open(path.c_str(), O_RDONLY | O_CLOEXEC), ELF_C_READ_MMAP, nullptr), elf_end};
}

void find_section(const Fields& request) {
  const ElfHandle elf = open_elf(request.at(0));
  size_t names = 0;
  if (elf_getshdrstrndx(elf.get(), &names) != 0) return;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    gelf_getshdr(section, &header);
    const char* name = elf_strptr(elf.get(), names, header.sh_name);
    if (name != nullptr && name == request.at(1))
      send({std::to_string(header.sh_addr), std::to_string(header.sh_size)});
  }
}

void find_variable(const Fields& request) {
  const ElfHandle elf = open_elf(request.at(0));
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_SYMTAB) continue;
    GElf_Sym symbol{};
    for (int index = 0; gelf_getsym(elf_getdata(section, nullptr), index, &symbol) != nullptr; index++) {
      const char* name = elf_strptr(elf.get(), header.sh_link, symbol.st_name);
      if (name != nullptr && std::string_view(name).starts_with(request.at(1)))
        return send({std::to_string(symbol.st_value)});
    }
  }
}

namespace {

// The host is held up meanwhile. Its blocked and ignored signals came along through exec.
void limit_time() {
  constexpr unsigned kSeconds = 20;
  sigset_t none;
  sigemptyset(&none);
  std::signal(SIGALRM, SIG_DFL);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  alarm(kSeconds);
}

}  // namespace
}  // namespace cudaguard::helper

int main(int count, char** arguments) try {
  using namespace cudaguard::helper;
  limit_time();
  elf_version(EV_CURRENT);
  Fields request;
  for (std::string field; std::getline(std::cin, field, '\0');) request.push_back(field);
  const std::string job = count == 2 ? arguments[1] : "";
  if (job == "symbols") find_symbols(request);
  if (job == "section") find_section(request);
  if (job == "variable") find_variable(request);
  if (job == "ctest") find_ctest_test(request);
  if (job == "gpu-core") read_gpu_core(request);
} catch (const std::exception&) {  // the reply stops short, and no core file is left in the host's folder
  return 1;
}
