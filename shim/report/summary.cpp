#include "report/summary.h"

#include <map>
#include <utility>

#include "options/options.h"
#include "report/record_json.h"
#include "report/sink.h"
#include "report/suppressions.h"
#include "support/files.h"
#include "support/json.h"

namespace cudaguard {
namespace {

constexpr size_t kMostLines = 100;
constexpr size_t kMostTests = 20;

const std::string& tally_files() {
  static const auto* const at_start = new std::string(environment_value(kTallyVariable).value_or(""));
  return *at_start;
}

void add(Tally& sum, const Json& json) {
  sum.count += field<uint64_t>(json, "count");
  sum.recovered += field<uint64_t>(json, "recovered");
  sum.consequences += field<uint64_t>(json, "consequences");
  for (const Json& library : items_of(json, "libraries")) sum.libraries.insert(library.get<std::string>());
  for (const Json& test : items_of(json, "tests")) sum.tests.insert(test.get<std::string>());
  for (const Json& rank : items_of(json, "ranks")) sum.ranks.insert(rank.get<int64_t>());
}

std::string tally_text(const Tally& tally) {
  std::string line = text("  {}{}{}", tally.rule, tally.place.empty() ? "" : " at ", tally.place);
  if (tally.count > 1) line += text(", {} times", tally.count);
  if (tally.is_recovered()) line += ", which the program recovered from";
  if (!tally.ranks.empty()) line += ", on " + ranks_text(tally.ranks);
  if (tally.consequences != 0)
    line += text(", and {} failed as a consequence", counted(tally.consequences, "later call"));
  if (!tally.libraries.empty())
    line += text(" (in {} too)", join({tally.libraries.begin(), tally.libraries.end()}, ", "));
  size_t shown = 0;
  for (auto test = tally.tests.begin(); test != tally.tests.end() && shown < kMostTests; ++test, shown++) {
    line += text("\n    in {}", printable(*test));
  }
  if (tally.tests.size() > shown) line += text("\n    and {}", counted(tally.tests.size() - shown, "more test"));
  return line + "\n";
}

}  // namespace

bool run_sums_up() { return !tally_files().empty(); }

void send_to_run(const Tally& tally) {
  if (!run_sums_up()) return;
  const Json json{{"rule", tally.rule},           {"severity", severity_name(tally.severity)},
                  {"place", tally.place},         {"suppressed_by", tally.suppressed_by},
                  {"count", tally.count},         {"consequences", tally.consequences},
                  {"libraries", tally.libraries}, {"tests", tally.tests},
                  {"ranks", tally.ranks},         {"process", text("{} {}", host_name(), this_process().pid)},
                  {"recovered", tally.recovered}};
  for (const std::string_view path : split(tally_files(), ":"))
    append_line(std::string(path), json_text(json) + "\n", IfMissing::fail);
}

std::vector<Tally> read_tallies(const std::string& path, size_t& processes) {
  std::vector<Tally> tallies;
  std::map<std::array<std::string, 3>, size_t> known;
  std::set<std::string> senders;
  for_each_line(path, [&](std::string_view line) {
    const Json json = Json::parse(line, nullptr, false);
    const auto words = [&](const char* name) { return field<std::string>(json, name); };
    const auto severity = severity_named(words("severity"));
    if (!severity) return;
    const auto [entry, added] =
        known.try_emplace({words("rule"), words("place"), words("suppressed_by")}, tallies.size());
    if (added) tallies.push_back({words("rule"), *severity, words("place"), words("suppressed_by")});
    add(tallies[entry->second], json);
    if (words("suppressed_by").empty()) senders.insert(words("process"));
  });
  for (Tally& tally : tallies) {
    if (tally.is_recovered()) tally.severity = Severity::note;  // so that it fails no build
  }
  processes = senders.size();
  return tallies;
}

std::string summary_text(const std::string& subject, const std::vector<Tally>& tallies) {
  std::map<Severity, uint64_t> counts;
  std::string lines;
  size_t listed = 0;
  for (const Tally& tally : tallies) {
    if (!tally.suppressed_by.empty() || (tally.severity == Severity::note && !tally.is_recovered())) continue;
    if (!tally.is_recovered()) counts[tally.severity]++;
    if (++listed <= kMostLines) lines += tally_text(tally);
  }
  if (listed == 0) return "";
  if (listed > kMostLines) lines += text("  {} not listed\n", counted(listed - kMostLines, "more finding"));
  return text("cudaguard: summary for {}: {}, {}\n{}", printable(subject), counted(counts[Severity::error], "error"),
              counted(counts[Severity::warning], "warning"), lines);
}

std::string suppression_use_text(const std::vector<Tally>& tallies) {
  std::map<std::string, uint64_t> hits;
  for (const Tally& tally : tallies) hits[tally.suppressed_by] += tally.count;
  std::string lines;
  for (const Suppression& suppression : suppressions().list) {
    const uint64_t count = std::exchange(hits[suppression.written], 0);
    lines += text("  line {}: {}: {}\n", suppression.line, count == 0 ? "unused" : counted(count, "hit"),
                  printable(suppression.written));
  }
  return lines.empty() ? "" : text("cudaguard: suppressions in {}:\n{}", printable(options().suppressions), lines);
}

}  // namespace cudaguard
