#include "stack/depot.h"

#include <algorithm>
#include <unordered_map>

#include "record/tables.h"
#include "stack/recorded_objects.h"
#include "support/address.h"
#include "support/hash.h"
#include "support/lifetime.h"
#include "support/loaded_objects.h"

namespace cudaguard {
namespace {

using flight::TableId;
using flight::TableKind;

// On the heap and in the record together.
constexpr size_t kMostHistoryBytes = 24 << 20;
// Of one entry in a table here, with its row and its head in the record.
constexpr size_t kEntryBytes = 128;

struct NativePart {
  std::vector<uintptr_t> addresses;
  TableId id = 0;
};

struct KeptFrame {
  PythonFrame frame;
  TableId id = 0;
};

struct Depot {
  std::unordered_map<uint64_t, const Stack*> stacks;
  std::unordered_map<uint64_t, NativePart> natives;
  std::unordered_map<uint64_t, KeptFrame> frames;
  size_t bytes = 0;

  const NativePart& keep(uint64_t hash, const NativePart& part) {
    const auto [entry, added] = natives.try_emplace(hash, part);
    const auto addresses = std::as_bytes(std::span(entry->second.addresses));
    if (added) {
      entry->second.id = flight::add_entry(TableKind::native_stack, addresses);
      bytes += kEntryBytes + 2 * addresses.size();
    }
    return entry->second;
  }

  // Names are interned, so their addresses tell them apart.
  const KeptFrame& keep(const PythonFrame& frame) {
    const uint64_t names = mix_hash(mix_hash(1, address_of(frame.file.data())), address_of(frame.function.data()));
    const auto [entry, added] =
        frames.try_emplace(mix_hash(names, 2 * frame.line + (frame.called_from_native ? 1 : 0)), frame);
    if (added) {
      const flight::PythonFrameRow row{flight::add_text(frame.file), flight::add_text(frame.function), frame.line,
                                       frame.called_from_native ? 1U : 0U};
      entry->second.id = flight::add_row(TableKind::python_frame, row);
      bytes += 3 * kEntryBytes + 2 * (frame.file.size() + frame.function.size());
    }
    return entry->second;
  }
};

// A forked child goes on counting, since it keeps its parent's stacks.
constinit std::atomic<size_t> stacks_made{0};

Stack* new_stack() {
  const size_t number = ++stacks_made;
  return number < numbered_stacks.size() ? &numbered_stacks.at(number) : new Stack;
}

NativePart native_part_of(const NewStack& stack) {
  NativePart part;
  if (stack.native.empty() || Locked<Depot>()->natives.contains(stack.native_hash)) return part;
  part.addresses.reserve(stack.native.size());
  for (void* address : stack.native) {
    if (own_object().is_executable || !own_object().holds(address_of(address)))
      part.addresses.push_back(address_of(address));
  }
  record_loaded_objects();
  return part;
}

}  // namespace

constinit std::array<Stack, 1 << 17> numbered_stacks{};
RESET_BY_FORK std::atomic<bool> stacks_ran_out{false};

const Stack* find_interned(uint64_t hash) {
  const Locked<Depot> depot;
  const auto known = depot->stacks.find(hash);
  return known != depot->stacks.end() ? known->second : nullptr;
}

const Stack* intern(const NewStack& stack) {  // NOLINT(misc-no-recursion): a caller has no caller
  if (const Stack* known = find_interned(stack.hash)) return known;
  const NativePart fresh_native = native_part_of(stack);
  const PythonStack python = stack.python != nullptr ? *stack.python : read_python_stack();

  const PythonStack* caller = python.backward_caller;
  const Stack* backward_caller =
      caller != nullptr && !caller->frames.empty() ? intern({caller->hash, 0, {}, caller}) : nullptr;
  const Locked<Depot> depot;
  if (const auto known = depot->stacks.find(stack.hash); known != depot->stacks.end()) return known->second;
  const NativePart& native = depot->keep(stack.native_hash, fresh_native);
  const size_t depth = python.frames.size();
  const std::span frames(depth != 0 ? new const PythonFrame*[depth] : nullptr, depth);
  std::vector<TableId> ids;
  for (const PythonFrame& frame : python.frames) {
    const KeptFrame& kept = depot->keep(frame);
    frames[ids.size()] = &kept.frame;
    ids.push_back(kept.id);
  }
  Stack* made = new_stack();
  *made = {native.addresses, frames, python.outer, backward_caller};
  flight::add_row(TableKind::stack, flight::StackRow{number_of(made), native.id}, std::as_bytes(std::span(ids)));
  depot->bytes += kEntryBytes + frames.size_bytes() + depth * sizeof(TableId);
  return depot->stacks[stack.hash] = made;
}

const Stack* intern_if_room(const NewStack& stack) {
  if (const Stack* known = find_interned(stack.hash)) return known;
  if (Locked<Depot>()->bytes < kMostHistoryBytes && stacks_made < numbered_stacks.size()) return intern(stack);
  stacks_ran_out = true;
  return nullptr;
}

}  // namespace cudaguard
