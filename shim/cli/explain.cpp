#include <iostream>
#include <set>

#include "cli/commands.h"
#include "cli/explain/log_lines.h"
#include "cli/explain/pages.h"
#include "support/text.h"

namespace cudaguard::explain {
namespace {

using namespace cli;

constexpr size_t kLongestLog = 16 << 20;
constexpr size_t kLongestQuote = 160;

struct Request {
  std::vector<std::string> words;
  bool list = false;
  bool markdown = false;
};

int explain_log() {
  std::string log(kLongestLog + 1, '\0');
  log.resize(std::cin.read(log.data(), std::ssize(log)).gcount());
  if (log.size() > kLongestLog) {
    complain(text("the log is longer than the limit of {}; pass the part around the first error",
                  binary_units(kLongestLog)));
    return kUsageError;
  }
  std::set<Topic> seen;
  std::vector<std::string> pages;
  for (const auto& [number, line] : log_lines(log)) {
    for (const Topic& topic : topics_in_line(line)) {
      const std::string page = seen.insert(topic).second ? page_on(topic) : "";
      if (!page.empty())
        pages.push_back(text("line {}: {}\n{}", number, printable(shortened(line, kLongestQuote)), page));
    }
  }
  if (pages.size() > 1) pages.emplace_back("Start with the first: later errors often follow from it.\n");
  std::cout << join(pages, "\n");
  if (pages.empty())
    complain(is_wide_text(log) ? "the log is in UTF-16; save it as UTF-8"
                               : "the log has no CUDA error that is known here");
  return pages.empty() ? 1 : 0;
}

int explain_query(const std::string& query) {
  std::vector<std::string> pages;
  for (const Topic& topic : topics_in_query(query)) pages.push_back(page_on(topic));
  std::erase(pages, "");
  std::cout << join(pages, "\n");
  if (!pages.empty()) return 0;
  const auto meant = closest_match(trim(query), known_names());
  complain(text("\"{}\" is no rule, CUDA error, library status, number or message that is known here; {}",
                shortened(query, kLongestQuote),
                meant ? text("did you mean \"{}\"?", *meant) : "cudaguard explain --list shows the rules"));
  return 1;
}

int run_explain(const CLI::App& app, const Request& request) {
  if (request.list || request.markdown) {
    std::cout << (request.list ? rule_list() : rule_manual());
    return 0;
  }
  const std::string query = join(request.words, " ");
  if (trim(query).empty())
    return usage_error(app, "give a rule id, an error's name, number or message, or - to read a log");
  return query == "-" ? explain_log() : explain_query(query);
}

}  // namespace
}  // namespace cudaguard::explain

namespace cudaguard::cli {

Action add_explain(CLI::App& app) {
  using namespace explain;
  const auto request = std::make_shared<Request>();
  app.add_option("what", request->words,
                 "a rule id, an error's name, number or message, or - to read a log from standard input")
      ->type_name("WORDS");
  app.add_flag("--list", request->list, "list the rules");
  app.add_flag("--markdown", request->markdown, "print the rule catalogue as Markdown");
  return [&app, request] { return run_explain(app, *request); };
}

}  // namespace cudaguard::cli
