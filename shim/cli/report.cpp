#include <unistd.h>

#include <cstring>
#include <fstream>

#include "cli/failure_policy.h"
#include "cli/merge/formats.h"
#include "cli/merge/log_files.h"
#include "report/sink.h"

namespace cudaguard::merge {
namespace {

using namespace cli;

struct Request {
  std::vector<std::string> paths;
  std::string format = "text";
  std::string output;
  FailurePolicy policy;
};

std::string formatted(const Merged& merged, const Request& request) {
  if (request.format == "junit") return as_junit(merged, request.policy.fails_on_warnings());
  if (request.format == "sarif") return as_sarif(merged);
  if (request.format == "html") return as_html(merged);
  if (request.format == "suppressions") return as_suppressions(merged);
  return as_text(merged, request.output.empty() && wants_colour(STDOUT_FILENO));
}

int run_report(const CLI::App& app, const Request& request) {
  if (request.paths.empty())
    return usage_error(app, "no log or folder given; write one with: cudaguard run --json FILE -- PROGRAM");
  Merger merger;
  const Reading reading = read_logs(request.paths, merger);
  for (const std::string& notice : reading.notices) complain(notice);
  for (const std::string& problem : reading.problems) complain(problem);
  if (reading.logs == 0 && !reading.problems.empty()) return kUsageError;

  const auto is_output = [&](const std::filesystem::path& log) {
    std::error_code missing;
    return std::filesystem::equivalent(log, request.output, missing);
  };
  if (std::ranges::any_of(reading.files, is_output))
    return usage_error(app, text("{} is one of the logs, and the report would replace it", request.output));

  const Merged merged = std::move(merger).finish();
  std::ofstream file;
  if (!request.output.empty()) file.open(request.output);
  if (!((request.output.empty() ? std::cout : file) << formatted(merged, request) << std::flush)) {
    complain(text("cannot write {}: {}", request.output.empty() ? "the report" : request.output, std::strerror(errno)));
    return kUsageError;
  }
  if (!reading.problems.empty()) return kUsageError;
  const bool failed = std::ranges::any_of(
      merged.groups, [&](const Group& group) { return request.policy.fails(group.first.severity); });
  if (failed || request.policy.status() == 0 || reading.skipped_lines == 0) return failed ? request.policy.status() : 0;
  complain("a skipped line may have been a finding, so this is no clean run");
  return kUsageError;
}

}  // namespace
}  // namespace cudaguard::merge

namespace cudaguard::cli {

Action add_report(CLI::App& app) {
  using namespace merge;
  const auto request = std::make_shared<Request>();
  app.add_option("logs", request->paths, "files from --json, folders of them, or - for standard input")
      ->type_name("PATH");
  app.add_option("--format", request->format, "text, junit, sarif, html or suppressions [default: text]")
      ->type_name("FORMAT")
      ->transform(FailurePolicy::cleaned)
      ->check(CLI::IsMember({"text", "junit", "sarif", "html", "suppressions"}).description(""));
  app.add_option("-o,--output", request->output, "write to this file instead of standard output")->type_name("FILE");
  request->policy.add_options(app);
  return [&app, request] { return run_report(app, *request); };
}

}  // namespace cudaguard::cli
