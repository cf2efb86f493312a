#include "record/reader.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ranges>

#include "record/work_ring.h"
#include "support/address.h"
#include "support/text.h"

namespace cudaguard::flight {
namespace {

constexpr size_t kDeepestStack = 512;
constexpr size_t kMostObjects = 16384;

// By copying, since a mapping of a file that shrinks would raise SIGBUS.
void read_bytes(int file, uint64_t offset, void* into, size_t bytes) {
  const ssize_t count = pread(file, into, bytes, static_cast<off_t>(offset));
  if (count < 0) throw BadRecord(cudaguard::text("cannot be read: {}", std::strerror(errno)));
  if (static_cast<size_t>(count) != bytes) throw BadRecord("is cut short");
}

template <class Row>
std::vector<Row> read_rows(int file, Region region) {
  std::vector<Row> rows(region.bytes / sizeof(Row));
  read_bytes(file, region.begin, rows.data(), rows.size() * sizeof(Row));
  return rows;
}

// Zeros if there is no such row.
template <class Row>
Row row_in(std::string_view bytes, size_t offset = 0) {
  Row row{};
  if (offset <= bytes.size() && sizeof row <= bytes.size() - offset) std::memcpy(&row, &bytes[offset], sizeof row);
  return row;
}

void read_work(int file, StoredStream& stream) {
  const StreamSlot& slot = stream.slot;
  // A live stream's two positions are not read at one moment.
  const uint64_t oldest = std::min(slot.oldest, slot.next);
  const uint64_t count = std::min<uint64_t>(slot.next - oldest, WorkRing::kMostEntries);
  const uint64_t bytes = uint64_t{slot.entry_count} * sizeof(WorkEntry);
  if (!std::has_single_bit(slot.entry_count) || slot.entry_count > WorkRing::kMostEntries ||
      !kWorkRings.holds(slot.entries, bytes)) {
    stream.unreadable = slot.entries != 0 ? count : 0;
    return;
  }
  const auto ring = read_rows<WorkEntry>(file, {slot.entries, static_cast<uint32_t>(bytes)});
  const auto entry_at = [&](uint64_t position) {
    const WorkEntry& entry = ring[position % ring.size()];
    return entry.check == entry.check_at(position) && entry.kind <= WorkKind::outside_wait ? std::optional(entry)
                                                                                           : std::nullopt;
  };
  for (uint64_t position = slot.next - count; position != slot.next; position++) {
    if (const auto entry = entry_at(position)) {
      stream.unfinished.push_back(*entry);
    } else {
      stream.unreadable++;
    }
  }
  if (slot.next != 0) stream.latest = entry_at(slot.next - 1);
}

StoredStream read_stream(int file, uint32_t number, const StreamSlot& slot) {
  StoredStream stream{number, slot};
  read_work(file, stream);
  std::array<uint32_t, 2> words{};
  stream.has_markers = kMarkerPages.holds(slot.markers, sizeof words);
  if (stream.has_markers) read_bytes(file, slot.markers, words.data(), sizeof words);
  stream.started = words[0];
  stream.finished = words[1];
  return stream;
}

}  // namespace

StoredTables::StoredTables(int file) {
  constexpr size_t kStep = 256 << 10;
  const auto reach = [&](size_t end) {
    const size_t had = bytes_.size();
    if (end <= had) return;
    bytes_.resize(std::min<size_t>(round_up(end, kStep), kTables.bytes));
    read_bytes(file, kTables.begin + had, &bytes_[had], bytes_.size() - had);
  };
  for (size_t at = 0; at + sizeof(TableHead) <= kTables.bytes;) {
    const TableId id = at + sizeof(TableHead);
    reach(id);
    const auto head = row_in<TableHead>(bytes_, at);
    if (head.kind == TableKind::end) return;
    if (head.kind > TableKind::kernel || head.bytes > kTables.bytes - id) break;
    at = id + round_up(head.bytes, sizeof head);
    reach(at);
    if (head.kind == TableKind::kernel) kernels_[row_in<KernelRow>(bytes_, id).number] = id;
    if (head.kind == TableKind::stack) stacks_[row_in<StackRow>(bytes_, id).number] = id;
    if (head.kind == TableKind::object && objects_.size() < kMostObjects) objects_.push_back(id);
  }
  is_damaged_ = true;
}

std::string_view StoredTables::entry(TableId id, TableKind kind) const {
  if (id < sizeof(TableHead) || id > bytes_.size()) return {};
  const auto head = row_in<TableHead>(bytes_, id - sizeof(TableHead));
  return head.kind == kind ? std::string_view(bytes_).substr(id, head.bytes) : "";
}

std::string StoredTables::text(TableId id) const {
  const std::string_view bytes = entry(id, TableKind::text).substr(0, kLongestText);
  return std::string(bytes.substr(0, bytes.find('\0')));
}

std::string StoredTables::kernel(uint32_t number) const {
  const auto found = kernels_.find(number);
  return found != kernels_.end() ? text(row_in<KernelRow>(entry(found->second, TableKind::kernel)).symbol) : "";
}

// Another file may have been loaded at that address earlier, or later.
void StoredTables::add_object_of(uintptr_t address, TableId written_before, StoredStack& stack) const {
  if (find_object(stack.objects, address) != nullptr) return;
  for (const TableId id : std::views::reverse(objects_)) {
    const auto row = row_in<ObjectRow>(entry(id, TableKind::object));
    if (id > written_before || address < row.begin || address >= row.end) continue;
    stack.objects.push_back(
        {.path = text(row.path), .build_id = text(row.build_id), .bias = row.bias, .segments = {{row.begin, row.end}}});
    return;
  }
}

StoredStack StoredTables::stack(uint32_t number) const {
  StoredStack stack;
  const auto found = stacks_.find(number);
  if (number == 0 || found == stacks_.end()) return stack;
  const std::string_view row = entry(found->second, TableKind::stack);
  const TableId native_id = row_in<StackRow>(row).native;
  const std::string_view native = entry(native_id, TableKind::native_stack);
  for (size_t at = 0; at + sizeof(uint64_t) <= native.size() && stack.native.size() < kDeepestStack;
       at += sizeof(uint64_t))
    add_object_of(stack.native.emplace_back(row_in<uint64_t>(native, at)), native_id, stack);
  for (size_t at = sizeof(StackRow); at < row.size() && stack.python.size() < kDeepestStack; at += sizeof(TableId)) {
    const auto frame = row_in<PythonFrameRow>(entry(row_in<TableId>(row, at), TableKind::python_frame));
    // With a frame missing, an outer one could be taken for the place.
    if (frame.file == 0) return {};
    stack.python.push_back({text(frame.file), text(frame.function), frame.line, frame.called_from_native != 0});
  }
  return stack;
}

Header read_header(int file) {
  struct stat status {};
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) throw BadRecord("is not a regular file");
  Header header{};
  const auto bytes = std::min<size_t>(status.st_size, sizeof header);
  read_bytes(file, 0, &header, bytes);
  const std::string magic = text_in(header.magic);
  if (magic.empty() && header.version == 0) throw BadRecord("is empty; its disk may have been full");
  if (magic != kMagic.substr(0, bytes)) throw BadRecord("is not a flight record");
  if (bytes == sizeof header && header.version > kVersion) {
    throw BadRecord(cudaguard::text("has format {}, and this cudaguard reads up to {}; use a later release",
                                    header.version, kVersion));
  }
  if (status.st_size < kRecordBytes)
    throw BadRecord(cudaguard::text("is cut short: it has {} of {} bytes", status.st_size, kRecordBytes));
  if (header.version == 0) throw BadRecord("is damaged: it has no format number");
  return header;
}

StoredRecord read_record(int file) {
  StoredRecord record{read_header(file)};
  for (const ThreadSlot& thread : read_rows<ThreadSlot>(file, kThreadSlots)) {
    if (thread.thread != 0 && (thread.call != 0 || thread.library_call != 0)) record.threads.push_back(thread);
  }
  for (uint32_t number = 1; const StreamSlot& slot : read_rows<StreamSlot>(file, kStreamSlots)) {
    if (slot.handle != 0) record.streams.push_back(read_stream(file, number, slot));
    number++;
  }
  record.tables = StoredTables(file);
  return record;
}

}  // namespace cudaguard::flight
