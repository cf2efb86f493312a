#include "libraries/rules/installation.h"

#include "libraries/tables/libraries.h"

namespace cudaguard {
namespace {

std::string short_text(const InstalledFile& file) {
  const std::string_view name = base_name(file.found.path);
  return file.release.empty() ? std::string(name) : text("{} ({})", name, file.release);
}

std::string release_text(const InstalledFile& file) {
  if (file.release.empty()) return "of an unknown release";
  return file.package.empty() ? text("release {}", file.release) : text("from {} {}", file.package, file.release);
}

std::string route_text(const FoundLibrary& found) {
  const std::string_view needer = base_name(found.needed_by);
  switch (found.route) {
    case Route::by_path: return "";
    case Route::loaded_earlier:
      return "chosen because something had loaded it earlier, and the loader keeps one of each name";
    case Route::rpath: return text("chosen through the RPATH of {}", needer);
    case Route::library_path:
      return text("chosen because {} is in LD_LIBRARY_PATH, which comes before the RUNPATH of {}", found.folder(),
                  needer);
    case Route::runpath: return text("chosen through the RUNPATH of {}", needer);
    default: return "chosen from the system's libraries (ldconfig -p)";
  }
}

void add_file(Finding& finding, const char* label, const InstalledFile& file) {
  finding.detail(label, text("{}, {}", file.found.path, release_text(file)));
  if (const std::string route = route_text(file.found); !route.empty()) finding.detail("", route);
}

// __nvJitLinkAddData_12_4 came with 12.4.
std::string release_in_symbol(std::string_view symbol) {
  const std::vector<std::string_view> words = split(symbol, "_");
  return symbol.starts_with("__nvJitLink") && words.size() == 5 ? text("{}.{}", words[3], words[4]) : "";
}

void add_fix(Finding& finding, const Mix& mix) {
  const FoundLibrary& stray = mix.stray.found;
  if (mix.fitting && stray.route == Route::library_path) {
    finding.help("take {} out of LD_LIBRARY_PATH, or put {} before it", stray.folder(), mix.fitting->found.folder());
  } else if (mix.fitting && stray.route == Route::loaded_earlier) {
    finding.help("import the package that needs {} first, or set LD_PRELOAD={}", base_name(mix.needer.found.path),
                 mix.fitting->found.path);
  } else if (mix.needer.found.route == Route::library_path && stray.route != Route::library_path) {
    finding.help("take {} out of LD_LIBRARY_PATH, since it has only a part of its release", mix.needer.found.folder());
  } else if (const std::string needed = release_in_symbol(mix.missing_symbol); !needed.empty()) {
    if (mix.stray.package.empty()) {
      finding.help("install the nvJitLink of CUDA {} or later, and put its folder first in LD_LIBRARY_PATH", needed);
    } else {
      finding.help("pip install '{}>={}'", mix.stray.package, needed);
    }
  } else if (library_of_file(stray.path) == library_of_file(mix.needer.found.path) && !mix.needer.package.empty()) {
    finding.help("pip install --force-reinstall --no-deps {}=={}", mix.needer.package, mix.needer.release);
  } else {
    finding.help("install the release of {} that {} was built with{}", stray.name, base_name(mix.needer.found.path),
                 mix.stray.package.empty() ? "" : text(": pip check names the {} that it needs", mix.stray.package));
  }
}

}  // namespace

Finding mixed_installation(const Mix& mix) {
  Finding finding(Rule::library_mixed_installation, "{} and {} are from different releases", short_text(mix.needer),
                  short_text(mix.stray));
  if (!mix.missing_symbol.empty()) {
    constexpr size_t kLongestSymbol = 60;
    finding.headline = text("{} needs {}, which the {} that the loader chose does not have", short_text(mix.needer),
                            shortened(mix.missing_symbol, kLongestSymbol), short_text(mix.stray));
    finding.value("symbol", mix.missing_symbol);
  }
  finding.cause = kMixedInstallationCause;
  finding.value("needer", mix.needer.found.path).value("stray", mix.stray.found.path);
  add_file(finding, "file", mix.needer);
  add_file(finding, "gets", mix.stray);
  if (mix.fitting) add_file(finding, "instead of", *mix.fitting);
  add_fix(finding, mix);
  return finding;
}

}  // namespace cudaguard
