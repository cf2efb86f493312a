// Reads a record that another process wrote, or is writing. Nothing in it is trusted.
#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "record/format.h"
#include "support/loaded_objects.h"

namespace cudaguard::flight {

// Its text completes "FILE ...".
struct BadRecord : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct StoredStream {
  uint32_t number = 0;  // its slot plus one
  StreamSlot slot{};
  bool has_markers = false;
  uint32_t started = 0;
  uint32_t finished = 0;
  std::vector<WorkEntry> unfinished{};  // as far as the host knew; oldest first
  std::optional<WorkEntry> latest{};    // finished or not
  uint64_t unreadable = 0;              // entries that were torn
};

struct StoredFrame {
  std::string file;
  std::string function;
  int line = 0;
  bool called_from_native = false;
};

struct StoredStack {
  std::vector<uintptr_t> native;
  std::vector<LoadedObject> objects;  // that those addresses lie in
  std::vector<StoredFrame> python;
};

// Whatever is missing or damaged reads as empty.
class StoredTables {
 public:
  StoredTables() = default;
  explicit StoredTables(int file);

  [[nodiscard]] bool is_damaged() const { return is_damaged_; }
  [[nodiscard]] std::string text(TableId id) const;
  [[nodiscard]] std::string kernel(uint32_t number) const;
  [[nodiscard]] StoredStack stack(uint32_t number) const;

 private:
  [[nodiscard]] std::string_view entry(TableId id, TableKind kind) const;
  void add_object_of(uintptr_t address, TableId written_before, StoredStack& stack) const;

  std::string bytes_;
  std::map<uint32_t, TableId> kernels_;
  std::map<uint32_t, TableId> stacks_;
  std::vector<TableId> objects_;
  bool is_damaged_ = false;
};

struct StoredRecord {
  Header header{};
  std::vector<StoredStream> streams;
  std::vector<ThreadSlot> threads;  // that are inside a call
  StoredTables tables;
};

// These two throw BadRecord.
Header read_header(int file);
StoredRecord read_record(int file);

template <size_t kSize>
std::string text_in(const std::array<char, kSize>& field) {
  const std::string_view all(field.data(), kSize);
  return std::string(all.substr(0, all.find('\0')));
}

}  // namespace cudaguard::flight
