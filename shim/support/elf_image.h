// The sections and symbols of a 64-bit ELF file, for the few questions that a healthy program's start asks. libelf
// must stay out of the host, which may have another version of it, and the helper must not run in a healthy one.
#pragma once

#include <elf.h>

#include <cstring>
#include <memory>
#include <string>
#include <vector>

namespace cudaguard {

// Whatever is missing or lies outside the bytes reads as empty, so a damaged file is safe to ask.
class ElfImage {
 public:
  struct Section {
    std::string_view name;
    uint32_t type;
    std::string_view bytes;
    std::string_view strings;  // that its rows refer to

    template <class Row>
    [[nodiscard]] std::vector<Row> rows() const {
      std::vector<Row> all(bytes.size() / sizeof(Row));
      if (!all.empty()) std::memcpy(all.data(), bytes.data(), all.size() * sizeof(Row));
      return all;
    }
  };
  struct Symbol : Elf64_Sym {
    std::string_view name;
  };

  explicit ElfImage(std::string_view bytes, std::shared_ptr<void> mapping = nullptr);
  static ElfImage of_file(const std::string& path);

  [[nodiscard]] int machine() const { return machine_; }  // EM_NONE if it is no such file
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }

  // Of SHT_SYMTAB or SHT_DYNSYM.
  [[nodiscard]] std::vector<Symbol> symbols(uint32_t table) const;

  [[nodiscard]] std::string build_id() const;

  // Of DT_NEEDED, DT_SONAME, DT_RPATH or DT_RUNPATH.
  [[nodiscard]] std::vector<std::string_view> dynamic_strings(int64_t tag) const;

 private:
  std::shared_ptr<void> mapping_;
  int machine_ = EM_NONE;
  std::vector<Section> sections_;
};

// In hexadecimal; empty if those notes have none.
std::string build_id_in(std::string_view notes);

}  // namespace cudaguard
