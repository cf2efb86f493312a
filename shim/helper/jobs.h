// The jobs of the helper process. Each takes the request's fields and sends the reply's.
#pragma once

#include <libelf.h>

#include <memory>
#include <string>
#include <vector>

namespace cudaguard::helper {

using Fields = std::vector<std::string>;

void send(const Fields& fields);

using ElfHandle = std::unique_ptr<Elf, decltype(&elf_end)>;
ElfHandle open_elf(const std::string& path);

// (file, address)... -> for each: a count, then that many of (symbol, source file, line), innermost first
void find_symbols(const Fields& request);

// file, section name -> address, size
void find_section(const Fields& request);

// file, symbol -> address
void find_variable(const Fields& request);

// CTest's process id, that of the process it started -> the name of each test that this could be
void find_ctest_test(const Fields& request);

// core file -> (name, value)...
void read_gpu_core(const Fields& request);

}  // namespace cudaguard::helper
