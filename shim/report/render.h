#pragma once

#include <string>

#include "report/record.h"

namespace cudaguard {

// `first_rows` go right under the headline.
std::string render(const Record& record, bool colour, const std::vector<Record::Detail>& first_rows = {});

}  // namespace cudaguard
