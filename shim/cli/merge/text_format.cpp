#include <cmath>
#include <ctime>

#include "cli/merge/bad_hardware.h"
#include "cli/merge/formats.h"
#include "report/render.h"
#include "report/suppressions.h"

namespace cudaguard::merge {
namespace {

std::string some_of(const std::set<std::string>& all) {
  constexpr size_t kMostListed = 8;
  const std::vector<std::string> listed(
      all.begin(), std::next(all.begin(), static_cast<ptrdiff_t>(std::min(all.size(), kMostListed))));
  return join(listed, ", ") + (all.size() > kMostListed ? text(" and {} more", all.size() - kMostListed) : "");
}

}  // namespace

std::string totals_text(const Merged& merged) {
  if (merged.groups.empty()) return "no findings";
  const bool ranked = merged.lanes.front().rank.has_value();
  return text("{} and {}, from {} in {} on {}", counted(merged.count(Severity::error), "error"),
              counted(merged.count(Severity::warning), "warning"), counted(merged.sightings.size(), "finding"),
              ranked ? counted(merged.lanes.size(), "rank") : counted(merged.lanes.size(), "process", "processes"),
              counted(merged.hosts.size(), "host"));
}

std::string time_text(double seconds_since_1970) {
  const auto whole = static_cast<time_t>(seconds_since_1970);
  tm parts{};
  std::array<char, 32> date{};
  std::strftime(date.data(), date.size(), "%F %T", gmtime_r(&whole, &parts));
  return text("{}.{:03} UTC", date.data(), static_cast<int>(std::fmod(seconds_since_1970, 1) * 1000));
}

const char* role_text(const Merged& merged, const Group& group) {
  if (group.is_consequence) return "probably a consequence";
  const bool leads =
      &group == merged.groups.data() && (group.first.severity == Severity::error || group.has_consequences);
  return leads ? "the first cause" : "";
}

std::vector<Record::Detail> spread_of(const Group& group) {
  const Reporter& first = group.first.reporter;
  std::vector<Record::Detail> rows{
      {"seen",
       text("{}, on {}{} {}", counted(group.count, "time"), group.ranks.empty() ? "" : ranks_text(group.ranks) + "; ",
            group.hosts.size() == 1 ? "host" : "hosts", some_of(group.hosts))},
      {"first",
       text("{}, {}host {}, pid {}{}", time_text(group.first.time), first.rank ? text("rank {}, ", *first.rank) : "",
            first.host, first.pid, group.first.gpu_uuid.empty() ? "" : ", " + group.first.gpu_uuid)}};
  if (group.tests.size() > 1) rows.push_back({"tests", some_of(group.tests)});
  return rows;
}

std::string group_text(const Group& group, bool colour) { return render(group.first, colour, spread_of(group)); }

std::string as_text(const Merged& merged, bool colour) {
  std::string page = text("cudaguard: {}\n", totals_text(merged));
  for (const std::string& sentence : suspect_hardware(merged))
    page += text("\ncudaguard: hardware: {}\n", printable(sentence));
  size_t number = 0;
  for (const Group& group : merged.groups) {
    const std::string_view role = role_text(merged, group);
    page += text("\n{} of {}{}{}\n{}", ++number, merged.groups.size(), role.empty() ? "" : ": ", role,
                 group_text(group, colour));
  }
  return page;
}

std::string as_suppressions(const Merged& merged) {
  std::string page;
  std::set<std::string> written;
  for (const Group& group : merged.groups) {
    const std::string line = suppression_for(group.first);
    if (group.first.severity != Severity::note && written.insert(line).second)
      page += text("# {}\n{}\n", printable(group.first.headline), printable(line));
  }
  return page;
}

std::string markup_text(std::string_view raw) {
  std::string safe;
  for (size_t at = 0; at < raw.size(); at++) {
    const char letter = raw[at];
    const bool is_control = (letter >= 0 && letter < ' ' && letter != '\n') || letter == '\x7F';
    if (raw.substr(at).starts_with("\xEF\xBF\xBE") ||
        raw.substr(at).starts_with("\xEF\xBF\xBF")) {  // not allowed in XML
      safe += '?';
      at += 2;
    } else if (is_control) {
      safe += printable({&letter, 1});
    } else if (contains("<>&\"'", {&letter, 1})) {
      safe += text("&#{};", static_cast<int>(letter));
    } else {
      safe += letter;
    }
  }
  return safe;
}

}  // namespace cudaguard::merge
