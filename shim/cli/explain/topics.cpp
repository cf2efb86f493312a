#include "cli/explain/topics.h"

#include <algorithm>
#include <map>

#include "cli/explain/errors.h"
#include "cli/explain/framework_messages.h"
#include "gpu/errors.h"
#include "libraries/explain/topics.h"
#include "libraries/tables/statuses.h"
#include "report/catalogue.h"
#include "support/text.h"

namespace cudaguard::explain {
namespace {

using Kind = Topic::Kind;

// Text that was copied from a web page has no-break spaces.
constexpr std::string_view kBetweenWords = " \u00A0\t\r\n\"'`()[]{}<>,;:=.!?*|";

// In lower case, with one space before and after each word.
std::string spaced_words(std::string_view words) {
  std::string spaced = " ";
  for (const std::string_view word : split(words, kBetweenWords)) {
    if (!word.empty()) spaced += lower_case(word) + " ";
  }
  return spaced;
}

struct Index {
  std::map<std::string, Topic, std::less<>> by_name;     // in lower case
  std::vector<std::pair<std::string, Topic>> by_phrase;  // longest first

  Index() {
    for (const RuleInfo& rule : kRules) by_name[std::string(rule.id)] = {Kind::rule, std::string(rule.id)};
    for (const CudaError& error : cuda_errors()) {
      const Topic topic{Kind::error, std::string(error.name)};
      by_name[lower_case(error.name)] = topic;
      if (const auto driver = error_name(error.code, Api::driver); !driver.empty()) by_name[lower_case(driver)] = topic;
      by_phrase.emplace_back(spaced_words(error.message), topic);
    }
    for (const Advice& advice : all_advice()) {
      const Topic topic{Kind::error, std::string(advice.name)};
      by_name[lower_case(advice.name)] = topic;
      add_phrases(advice.phrases, topic);
    }
    for (const LibraryStatus& status : library_statuses()) {
      const Topic topic{Kind::library_status, std::string(status.name)};
      by_name[lower_case(status.name)] = topic;
      add_phrases(status.phrases, topic);
    }
    by_phrase.emplace_back(spaced_words("duplicate gpu detected"), Topic{Kind::rule, "library/shared-gpu"});
    std::ranges::stable_sort(by_phrase, std::greater(), [](const auto& entry) { return entry.first.size(); });
  }

  void add_phrases(std::string_view phrases, const Topic& topic) {
    for (const std::string_view phrase : split(phrases, "|")) {
      if (!phrase.empty()) by_phrase.emplace_back(spaced_words(phrase), topic);
    }
  }
};

const Index& index() {
  static const Index built;
  return built;
}

// "Xid 79", or as the kernel logs it: "Xid (PCI:0000:3b:00): 79, ..."
std::optional<int64_t> xid_in(const std::string& lower) {
  const size_t at = lower.find("xid ");
  if (at == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(lower).substr(at);
  return rest.starts_with("xid (") ? number_after(rest, "):") : number_after(rest, "xid");
}

// "CUDA error 700", "cuda runtime error (77)", "code=77", and Caffe's "(77 vs. 0)".
std::optional<int64_t> error_number_in(const std::string& spaced) {
  const std::vector<std::string_view> words = split(spaced, " ");
  for (size_t at = 1; at + 1 < words.size(); at++) {
    const auto number = whole_number(words[at]);
    const bool announced = words[at - 1].ends_with("error") || words[at - 1].ends_with("code") || words[at + 1] == "vs";
    if (number > 0 && announced) return number;
  }
  return std::nullopt;
}

std::vector<Topic> topics_in(std::string_view line, bool about_cuda) {
  constexpr size_t kLongestEverydayPhrase = 25;  // "operation not permitted"
  const std::string lower = lower_case(line);
  if (const auto xid = xid_in(lower)) return {{Kind::xid, "", *xid}};
  if (auto message = loader_message_in(line)) return {std::move(*message)};
  if (auto message = framework_message_in(line)) return {std::move(*message)};
  const std::string spaced = spaced_words(line);
  std::vector<Topic> topics;
  for (const std::string_view word : split(spaced, " ")) {
    const auto named = index().by_name.find(word);
    // A failed check prints the success that it wanted.
    if (named != index().by_name.end() && named->second.name != "cudaSuccess") topics.push_back(named->second);
  }
  if (!topics.empty()) return topics;
  about_cuda = about_cuda || contains_any(lower, "cuda|gpu|.cu:|device|nccl|cublas|cudnn|on entry to");
  for (const auto& [phrase, topic] : index().by_phrase) {
    const bool is_success = topic.name == "cudaSuccess" && !contains(spaced, "error no error ");
    if (contains(spaced, phrase) && !is_success && (about_cuda || phrase.size() > kLongestEverydayPhrase))
      return {topic};
  }
  if (auto status = numbered_status_in(spaced)) return {std::move(*status)};
  if (const auto number = contains(lower, "cuda") ? error_number_in(spaced) : std::nullopt)
    return {{Kind::number, "", *number}};
  return {};
}

}  // namespace

std::vector<Topic> topics_in_query(std::string_view query) {
  constexpr size_t kShortestPart = 6;
  const std::string spaced = spaced_words(query);
  const std::string bare(trim(spaced));
  if (const auto number = whole_number(bare)) return {{Kind::number, "", *number}};
  for (const char* prefix : {"", "cudaerror", "cuda_error_"}) {
    if (const auto named = index().by_name.find(prefix + bare); named != index().by_name.end()) return {named->second};
  }
  std::vector<Topic> topics = topics_in(query, true);
  if (!topics.empty()) return topics;
  for (const RuleInfo& rule : kRules) {
    if (std::ranges::count(split(rule.id, "/"), bare) != 0) topics.push_back({Kind::rule, std::string(rule.id)});
  }
  if (!topics.empty()) return topics;
  for (const auto& [phrase, topic] : index().by_phrase) {
    if (phrase == spaced) return {topic};
    if (bare.size() >= kShortestPart && contains(phrase, spaced) && std::ranges::count(topics, topic) == 0)
      topics.push_back(topic);
  }
  if (const auto number = topics.empty() ? error_number_in(spaced) : std::nullopt) return {{Kind::number, "", *number}};
  return topics;
}

std::vector<Topic> topics_in_line(std::string_view line) { return topics_in(line, false); }

std::vector<std::string> known_names() {
  std::vector<std::string> names;
  for (const auto& [lower, topic] : index().by_name) names.push_back(topic.name);
  for (const CudaError& error : cuda_errors()) names.emplace_back(error.message);
  return names;
}

}  // namespace cudaguard::explain
