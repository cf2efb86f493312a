// Writes what records refer to. Each function returns zero if there is no room.
#pragma once

#include <span>

#include "record/format.h"

namespace cudaguard::flight {

// Equal texts are written once.
TableId add_text(std::string_view words);
const char* text_at(TableId id);

TableId add_entry(TableKind kind, std::span<const std::byte> row, std::span<const std::byte> rest = {});

template <class Row>
TableId add_row(TableKind kind, const Row& row, std::span<const std::byte> rest = {}) {
  return add_entry(kind, std::as_bytes(std::span(&row, 1)), rest);
}

}  // namespace cudaguard::flight
