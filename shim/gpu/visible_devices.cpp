#include "gpu/visible_devices.h"

#include <algorithm>

namespace cudaguard {
namespace {

bool is_installed(std::string_view entry, const std::vector<Device>& installed) {
  if (const auto index = whole_number(entry)) return *index < std::ssize(installed);
  return entry.starts_with("MIG-") ||
         std::ranges::any_of(installed, [&](const Device& gpu) { return gpu.uuid.starts_with(entry); });
}

VisibilityFlaw flaw_of(std::string_view entry, const Visibility& before,
                       const std::optional<std::vector<Device>>& installed) {
  const std::string word = lower_case(entry);
  const auto index = whole_number(entry);
  if (word.empty() || word == "none" || word == "nodevfiles" || (index && *index < 0)) {
    return VisibilityFlaw::hides_on_purpose;
  }
  if (!index && !starts_with_any(entry, "GPU-|MIG-")) return VisibilityFlaw::malformed;
  if (std::ranges::find(before.entries, entry) != before.entries.end()) return VisibilityFlaw::repeated;
  return !installed || is_installed(entry, *installed) ? VisibilityFlaw::none : VisibilityFlaw::no_such_gpu;
}

}  // namespace

Visibility read_visibility(std::string_view value, const std::optional<std::vector<Device>>& installed) {
  Visibility visibility;
  for (const std::string_view padded : split(value, ",")) {
    const std::string_view entry = trim(padded);
    visibility.flaw = flaw_of(entry, visibility, installed);
    if (visibility.flaw != VisibilityFlaw::none) {
      visibility.flawed_entry = entry;
      break;
    }
    visibility.entries.emplace_back(entry);
  }
  return visibility;
}

std::string repaired_visibility(std::string_view value) {
  std::vector<std::string> entries;
  for (const std::string_view word : split(value, " \t\r\n,;:\"'[](){}")) {
    const bool usable = whole_number(word).value_or(-1) >= 0 || starts_with_any(word, "GPU-|MIG-");
    if (usable && std::ranges::find(entries, word) == entries.end()) entries.emplace_back(word);
  }
  return entries.empty() ? "0" : join(entries, ",");
}

}  // namespace cudaguard
