#include <csignal>

#include "cli/commands.h"
#include "cli/doctor/output.h"
#include "cli/progress.h"
#include "options/options.h"

namespace cudaguard::doctor {
namespace {

using namespace cli;

constexpr const char* kDefaultSeconds = "30";
constexpr unsigned kPatienceSeconds = 120;  // a large machine's driver can take a minute to start

// A broken driver can hang or crash whoever calls it. The page must still end in a verdict.
void give_up(int signal) {
  const std::string_view verdict =
      signal == SIGALRM
          ? "\nVerdict: CUDA does not work: the driver has not answered for two minutes.\n"
            "  help           look for Xid and NVRM lines in dmesg; a GPU that is stuck needs a reset or a reboot\n"
          : "\nVerdict: CUDA does not work: the driver library crashed.\n"
            "  help           install the driver again, and remove any other libcuda.so.1 that is listed above\n";
  std::ignore = write(STDOUT_FILENO, verdict.data(), verdict.size());
  _exit(1);
}

std::vector<Trouble> stress(const Device& device, double seconds) {
  ProgressLine progress;
  const StressResult result = run_stress(device, seconds, [&](const StressResult& so_far, double elapsed) {
    alarm(kPatienceSeconds);
    progress.show(text("GPU {}: {:.0f} of {} s, {} over {}", device.ordinal, elapsed, seconds,
                       counted(so_far.passes, "pass", "passes"), binary_units(so_far.bytes)));
  });
  progress.clear();
  std::cout << stress_text(device, result) << std::flush;
  return diagnose(device, result);
}

int run_doctor(const CLI::App& app, const CLI::Option& stress_flag, const CLI::Option& python_flag) {
  double seconds = 0;
  if (!stress_flag.empty()) {
    const std::string given = stress_flag.results().back().empty() ? kDefaultSeconds : stress_flag.results().back();
    if (!parse_seconds(seconds, given) || seconds == 0) {
      return usage_error(app,
                         text("--stress is \"{}\", but must be a number of seconds above 0, up to 1000000", given));
    }
  }
  std::optional<PythonEnvironment> python;
  try {
    if (!python_flag.empty()) python = survey_python(python_flag.results().back());
  } catch (const std::runtime_error& problem) {
    return usage_error(app, text("--python: {}", problem.what()));
  }
  const System system = survey_system("/");
  std::cout << "cudaguard " CUDAGUARD_VERSION " doctor\n\n" << system_text(system) << std::flush;
  for (const int signal : {SIGALRM, SIGSEGV, SIGBUS}) std::signal(signal, give_up);
  alarm(kPatienceSeconds);
  const Cuda cuda = survey_cuda();
  std::cout << cuda_text(cuda) << (python ? python_text(*python) : "") << std::flush;

  std::vector<Trouble> troubles = diagnose(system, cuda);
  for (const Gpu& gpu : cuda.gpus) {
    if (seconds != 0) std::ranges::move(stress(gpu.device, seconds), std::back_inserter(troubles));
  }
  const std::vector<Trouble> python_troubles = python ? diagnose(*python, cuda) : std::vector<Trouble>();
  std::cout << verdict_text(troubles, cuda.gpus.size(), seconds != 0, python_troubles) << std::flush;
  return has_error(troubles) || has_error(python_troubles) ? 1 : 0;
}

}  // namespace
}  // namespace cudaguard::doctor

namespace cudaguard::cli {

Action add_doctor(CLI::App& app) {
  using namespace doctor;
  const std::string help =
      text("also test each GPU's memory and arithmetic for this long [default: {}]", kDefaultSeconds);
  const CLI::Option* stress_flag =
      app.add_option("--stress", CLI::callback_t(), help)->type_name("[SECONDS]")->expected(0, 1)->take_last();
  const CLI::Option* python_flag =
      app.add_option("--python", CLI::callback_t(),
                     "also check the frameworks and NVIDIA's libraries of this interpreter or virtual environment")
          ->type_name("PATH")
          ->take_last();
  return [&app, stress_flag, python_flag] { return run_doctor(app, *stress_flag, *python_flag); };
}

}  // namespace cudaguard::cli
