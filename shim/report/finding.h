#pragma once

#include <string>
#include <vector>

#include "report/catalogue.h"
#include "stack/stack.h"
#include "support/text.h"

namespace cudaguard {

struct Finding {
  struct Detail {
    std::string label;  // empty to go on from the detail before
    std::string text;
    const Stack* stack = nullptr;
  };

  Rule rule;
  std::string headline;
  std::string call;
  std::string device;
  const Stack* at = nullptr;
  std::string at_label = "at";
  std::vector<Detail> details;
  std::vector<std::string> helps;

  // Findings with the same cause are reported once. If it is empty, the rule and the stack stand for it.
  std::string cause;

  template <class... Values>
  Finding(Rule which, fmt::format_string<const Values&...> pattern, const Values&... values)
      : rule(which), headline(text<Values...>(pattern, values...)) {}

  template <class... Values>
  Finding& note(fmt::format_string<const Values&...> pattern, const Values&... values) {
    return detail("note", text<Values...>(pattern, values...));
  }

  template <class... Values>
  Finding& help(fmt::format_string<const Values&...> pattern, const Values&... values) {
    helps.push_back(text<Values...>(pattern, values...));
    return *this;
  }

  Finding& detail(std::string label, std::string words, const Stack* stack = nullptr) {
    details.push_back({std::move(label), std::move(words), stack});
    return *this;
  }

  // Such as "allocated at". Left out if the stack was not taken.
  Finding& history(std::string label, const Stack* stack) {
    return stack != nullptr ? detail(std::move(label), "", stack) : *this;
  }
};

}  // namespace cudaguard
