#pragma once

#include <sstream>

#include "harness/process.h"
#include "support/json.h"

namespace harness {

using cudaguard::Json;

// Throws on a torn line.
inline std::vector<Json> findings_in(const std::string& log = "log.jsonl") {
  std::vector<Json> findings;
  std::istringstream lines(contents(scratch() / log));
  for (std::string line; std::getline(lines, line);) findings.push_back(Json::parse(line));
  return findings;
}

inline std::vector<Json> field_of_each(const char* field) {
  std::vector<Json> values;
  for (const Json& finding : findings_in()) values.push_back(finding.at(field));
  return values;
}

}  // namespace harness
