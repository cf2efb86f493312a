// One line of CUDAGUARD_JSON. docs/json.md is the contract: fields may be added, but never renamed or removed.
#pragma once

#include "report/record.h"
#include "support/json.h"

namespace cudaguard {

constexpr int kJsonSchema = 1;

std::string json_line(const Record& record);

Json stack_json(const std::vector<Frame>& frames);

// Nothing if the line is not a finding. Fields that are missing or of another type are left empty.
std::optional<Record> record_from(std::string_view line);

std::optional<Severity> severity_named(std::string_view name);

}  // namespace cudaguard
