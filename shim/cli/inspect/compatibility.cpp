#include "cli/inspect/compatibility.h"

#include <algorithm>
#include <utility>

#include "frameworks/table.h"
#include "gpu/errors.h"
#include "rules/arch.h"

namespace cudaguard::inspect {
namespace {

constexpr uint64_t kShareOfOneGpu = 20;  // fewer of NVIDIA's modules than one in this many are leftovers

struct Way {
  Fit fit = Fit::cannot_run;
  int cuda_version = 0;

  auto operator<=>(const Way&) const = default;
};

Way best_way(const CodeSet& contents, int architecture) {
  Way best;
  for (Code code : contents) {
    const CodeKind kind = std::exchange(code.kind, code.kind == CodeKind::lto ? CodeKind::ptx : code.kind);
    if (!runs_on(code, architecture)) continue;
    const int needed = std::max(cuda_version_for_ptx(code.ptx_version), toolkits_for(architecture).first);
    const Way way = kind == CodeKind::ptx ? Way{Fit::needs_jit, needed}
                                          : Way{kind == CodeKind::lto ? Fit::needs_linking : Fit::native};
    best = std::min(best, way);
  }
  return best;
}

Way best_way(const ModuleKind& kind, int architecture) {
  const Way whole = best_way(kind.code, architecture);
  if (kind.parts.empty()) return whole;
  Way relinked{Fit::needs_jit};
  for (const CodeSet& part : kind.parts) relinked = std::max(relinked, best_way(part, architecture));
  return std::min(whole, relinked);
}

}  // namespace

Compatibility compatibility_of(const ScannedFile& file, const Gpu& gpu) {
  Compatibility found;
  bool driver_is_too_old = false;
  uint64_t native_modules = 0;
  for (const auto& [kind, group] : file.inventory.groups()) {
    const Way way = best_way(kind, gpu.architecture);
    const bool too_new = gpu.driver_version != 0 && way.cuda_version > gpu.driver_version;
    driver_is_too_old = driver_is_too_old || too_new;
    found.cuda_version = std::max(found.cuda_version, way.cuda_version);
    if (way.fit == Fit::native) native_modules += group.count;
    if (way.fit == Fit::cannot_run || too_new) {
      found.modules_lacking += group.count;
    } else {
      found.fit = std::max(found.fit, way.fit);
    }
  }
  // NVIDIA's libraries have a set of modules for each GPU, and PTX for those that came later.
  const bool is_nvidias = !nvidia_library(file.path).empty();
  const uint64_t modules = file.inventory.module_count();
  const uint64_t enough = is_nvidias ? modules / kShareOfOneGpu : modules / 2;
  if (is_nvidias && native_modules > enough) return {Fit::native, 0, found.modules_lacking};
  // A framework builds most of its modules for every GPU that it supports, and a few for one only.
  const bool chooses_by_gpu = is_framework(file.path);
  if (found.modules_lacking == 0 || (chooses_by_gpu && modules - found.modules_lacking > enough)) return found;
  found.fit = Fit::cannot_run;
  found.fix = rebuild_advice(gpu.architecture);
  if (chooses_by_gpu) found.fix = text("install a release of it that supports sm_{}", gpu.architecture);
  if (driver_is_too_old) {
    found.fix = text("its PTX needs {}, and this driver has CUDA {}: update the driver, or {}",
                     driver_text(found.cuda_version), version_text(gpu.driver_version), found.fix);
  }
  return found;
}

std::vector<int> lacked_architectures(const ModuleKind& kind, const Inventory& inventory) {
  std::set<int> lacked;
  for (const auto& [other, group] : inventory.groups()) {
    for (const Code& code : other.code) {
      if (best_way(kind, code.architecture).fit > Fit::needs_linking &&
          best_way(other, code.architecture) < best_way(kind, code.architecture)) {
        lacked.insert(code.architecture);
      }
    }
  }
  return {lacked.begin(), lacked.end()};
}

}  // namespace cudaguard::inspect
