#include <dlfcn.h>

#include "cli/commands.h"
#include "cli/inspect/output.h"
#include "cli/progress.h"
#include "gpu/driver.h"
#include "gpu/models.h"

namespace cudaguard::inspect {
namespace {

using namespace cli;

constexpr size_t kKernelsByDefault = 10;

struct Request {
  std::vector<std::string> paths;
  std::vector<std::string> gpus;
  bool json = false;
  bool all_kernels = false;
};

std::vector<Gpu> local_gpus() {
  std::vector<Gpu> gpus;
  if (dlopen("libcuda.so.1", RTLD_NOW) == nullptr || !driver().start(0)) return gpus;
  for (const Device& device : query_devices()) {
    if (std::ranges::count(gpus, device.architecture, &Gpu::architecture) == 0) {
      gpus.push_back({device.architecture, device.name, driver_version()});
    }
  }
  return gpus;
}

int run_inspect(const CLI::App& app, const Request& request) {
  if (request.paths.empty()) return usage_error(app, "no file or folder given");
  std::vector<Gpu> gpus;
  if (request.gpus.empty()) {
    gpus = local_gpus();
  } else {
    const GpuList named = parse_gpus(join(request.gpus, ","));
    if (named.architectures.empty()) {
      return usage_error(app,
                         text("\"{}\" is no GPU that is known here; --gpu takes {}", named.unknown, kGpuListForms));
    }
    for (const int architecture : named.architectures) gpus.push_back({architecture});
  }

  ProgressLine progress;
  Scan scan(request.all_kernels ? SIZE_MAX : kKernelsByDefault, [&](const ScanResult& so_far, std::string_view path) {
    progress.show(
        text("{}, {} with GPU code: {}", counted(so_far.files_seen, "file"), so_far.files.size(), base_name(path)),
        contains(path, ".so"));
  });
  for (const std::string& path : request.paths) scan.add(path);
  progress.clear();

  const ScanResult& result = scan.result();
  std::cout << (request.json ? as_json(result, gpus) : as_text(result, gpus, request.all_kernels)) << std::flush;
  for (const auto& [path, message] : result.problems) complain(text("cannot inspect {}: {}", path, message));
  if (gpus.empty()) complain("no GPU works here, so there are no verdicts; name one, as in --gpu sm_90");
  if (!result.problems.empty()) return kUsageError;
  const auto fails = [&](const ScannedFile& file) {
    return std::ranges::any_of(gpus,
                               [&](const Gpu& gpu) { return compatibility_of(file, gpu).fit == Fit::cannot_run; });
  };
  return std::ranges::any_of(result.files, fails) ? 1 : 0;
}

}  // namespace
}  // namespace cudaguard::inspect

namespace cudaguard::cli {

Action add_inspect(CLI::App& app) {
  using namespace inspect;
  const auto request = std::make_shared<Request>();
  app.add_option("paths", request->paths,
                 "programs, libraries, objects, cubins, fatbins, PTX files, wheels and folders")
      ->type_name("PATH");
  app.add_option("--gpu", request->gpus, text("{} [default: this machine's]", kGpuListForms))
      ->type_name("GPUS")
      ->allow_extra_args(false);
  app.add_flag("--json", request->json, "print JSON instead of a table");
  app.add_flag("--all-kernels", request->all_kernels,
               "list every kernel that lacks an architecture, not only the first ten");
  return [&app, request] { return run_inspect(app, *request); };
}

}  // namespace cudaguard::cli
