// A ring that any thread may write without a lock. Each entry has a ticket, and a later one takes its place.
#pragma once

#include <cstring>
#include <optional>

#include "record/memory.h"
#include "support/address.h"

namespace cudaguard::flight {

template <class Entry, Region kRegion>
class SharedRing {
  using Words = std::array<uint64_t, sizeof(Entry) / sizeof(uint64_t)>;
  struct Cell {
    uint64_t stamp;  // the ticket plus one, or zero while it is written
    Words words;
  };

 public:
  static constexpr uint64_t kCapacity = kRegion.bytes / sizeof(Cell);

  uint64_t take_ticket() { return tickets_.fetch_add(1, std::memory_order_relaxed); }
  [[nodiscard]] uint64_t tickets_taken() const { return tickets_.load(std::memory_order_relaxed); }

  void write(uint64_t ticket, const Entry& entry) {
    Cell& cell = cell_of(ticket);
    const auto words = std::bit_cast<Words>(entry);
    store(cell.stamp, 0);
    for (size_t index = 0; index < words.size(); index++) store(cell.words[index], words[index]);
    store(cell.stamp, ticket + 1);
    prefetch_for_writing(&cell_of(ticket + 1), sizeof cell - 1);
  }

  // None if it is still being written, or has been replaced.
  [[nodiscard]] std::optional<Entry> read(uint64_t ticket) const {
    Cell& cell = cell_of(ticket);
    if (load(cell.stamp) != ticket + 1) return std::nullopt;
    Words words;
    for (size_t index = 0; index < words.size(); index++) words[index] = load(cell.words[index]);
    return load(cell.stamp) == ticket + 1 ? std::optional(std::bit_cast<Entry>(words)) : std::nullopt;
  }

 private:
  [[nodiscard]] Cell& cell_of(uint64_t ticket) const { return cells_[ticket % kCapacity]; }

  Cell* cells_ = memory().at<Cell>(kRegion.begin);
  std::atomic<uint64_t> tickets_{0};
};

}  // namespace cudaguard::flight
