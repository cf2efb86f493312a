// Every status of NVIDIA's libraries, and what it usually means.
#pragma once

#include <span>
#include <string>

#include "libraries/tables/libraries.h"

namespace cudaguard {

enum class StatusKind {
  other,
  bad_argument,
  unsupported,  // also how a search learns that a choice does not apply
  no_memory,
  answer,  // not a failure
};

struct LibraryStatus {
  Library library;
  int code;
  std::string_view name;
  StatusKind kind;
  std::string_view meaning;    // a phrase in lower case
  std::string_view fix{};      // if empty, that of its kind
  std::string_view phrases{};  // what else logs say for it, between '|' signs, in lower case
};

// cuDNN 9 renumbered its statuses, so a name can be here twice. No number has two meanings.
std::span<const LibraryStatus> library_statuses();

// Null for success, and for a number that is not known. A later cuDNN's new sub-code gives its category.
const LibraryStatus* find_status(Library library, int code);

std::string_view fix_for(const LibraryStatus& status);

// "CUBLAS_STATUS_NOT_SUPPORTED (15)"
std::string status_text(Library library, int code);

}  // namespace cudaguard
