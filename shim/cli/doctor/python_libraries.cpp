#include "cli/doctor/python_libraries.h"

#include <glob.h>

#include <algorithm>

#include "cli/doctor/python_packages.h"
#include "cli/inspect/compatibility.h"
#include "gpu/errors.h"
#include "libraries/rules/installation.h"
#include "libraries/tables/libraries.h"

namespace cudaguard::doctor {
namespace {

struct KnownPackage {
  const char* name;
  const char* distribution;  // a pattern of its .dist-info folder
  const char* files;
  bool compiles_its_kernels;
};

constexpr std::initializer_list<KnownPackage> kPackages{
    {"PyTorch", "torch-*", "torch/lib/libtorch_cuda.so", false},
    {"TensorFlow", "tensorflow-*", "tensorflow/libtensorflow_cc.so.2", false},
    {"ONNX Runtime", "onnxruntime_gpu-*", "onnxruntime/capi/libonnxruntime_providers_cuda.so", false},
    {"JAX", "jax_cuda*_pjrt-*", "jax_plugins/xla_cuda*/xla_cuda_plugin.so", true},
    {"CuPy", "cupy*-*", "cupy_backends/cuda/api/runtime.*.so", true}};

std::vector<std::string> matching_files(const std::string& folder, const std::string& pattern) {
  std::string escaped;
  for (const char letter : folder) escaped += letter == '/' ? std::string("/") : std::string{'\\', letter};
  glob_t found{};
  glob(text("{}/{}", escaped, pattern).c_str(), 0, nullptr, &found);
  std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return files;
}

// From the runtime that it links to, or else from a name such as cupy_cuda12x.
int cuda_major_of(const std::string& distribution, const std::string& file) {
  for (const FoundLibrary& library : linked_libraries(file)) {
    if (library.name.starts_with("libcudart")) return static_cast<int>(number_after(library.name, ".so.").value_or(0));
  }
  const size_t at = distribution.find("_cuda");
  return at != std::string::npos ? static_cast<int>(whole_number(distribution.substr(at + 5, 2)).value_or(0)) : 0;
}

void find_frameworks(const std::string& folder, std::vector<InstalledFramework>& frameworks) {
  for (const KnownPackage& package : kPackages) {
    const auto records = matching_files(folder, text("{}.dist-info", package.distribution));
    const auto files = matching_files(folder, package.files);
    if (records.empty() || std::ranges::count(frameworks, package.name, &InstalledFramework::name) != 0) continue;
    const std::string distribution = std::filesystem::path(records.front()).stem();
    frameworks.push_back(
        {package.name, distribution.substr(distribution.find('-') + 1), files.empty() ? "" : files.front(),
         files.empty() ? 0 : cuda_major_of(distribution, files.front()), package.compiles_its_kernels});
  }
}

bool is_nvidias(std::string_view name) {
  return library_of_file(name) || starts_with_any(name, "libnvJitLink|libcudart|libnvrtc.|libcupti|libcusparseLt");
}

void add_mix(std::optional<Mix> mix, std::vector<Mix>& mixes) {
  const auto is_same = [&](const Mix& known) {
    return known.stray.found.path == mix->stray.found.path ||
           (library_of_file(known.stray.found.name) == Library::cudnn &&
            library_of_file(mix->stray.found.name) == Library::cudnn);
  };
  if (mix && std::ranges::none_of(mixes, is_same)) mixes.push_back(std::move(*mix));
}

void check_load(const std::string& root, PythonEnvironment& python) {
  std::vector<FoundLibrary> files = linked_libraries(root);
  files.insert(files.begin(), {std::string(base_name(root)), root});
  const auto cudnn = std::ranges::find_if(
      files, [](const FoundLibrary& file) { return file.name.starts_with("libcudnn.so") && !file.path.empty(); });
  if (cudnn != files.end()) std::ranges::copy(cudnn_parts(FoundLibrary(*cudnn), {}), std::back_inserter(files));
  add_mix(find_stray_part(files), python.mixes);
  for (const FoundLibrary& file : files) {
    if (file.path.empty() || (file.path != root && !is_nvidias(file.name))) continue;
    add_mix(find_missing_symbol(file, files), python.mixes);
    const auto is_listed = [&](const InstalledFile& listed) { return listed.found.path == file.path; };
    if (is_nvidias(file.name) && std::ranges::none_of(python.libraries, is_listed))
      python.libraries.push_back(describe_installed(file));
  }
}

void check_code(const InstalledFramework& framework, const Cuda& cuda, std::vector<Trouble>& troubles) {
  inspect::Scan scan(0, [](const inspect::ScanResult&, std::string_view) {});
  scan.add_alone(framework.file);
  std::set<int> judged;
  for (const Gpu& gpu : cuda.gpus) {
    if (scan.result().files.empty() || !judged.insert(gpu.device.architecture).second) continue;
    const inspect::ScannedFile& file = scan.result().files.front();
    const auto verdict = compatibility_of(file, {gpu.device.architecture, gpu.device.name, cuda.version});
    const std::string subject = text("{} {}", framework.name, framework.version);
    if (verdict.fit == inspect::Fit::cannot_run) {
      std::vector<Code> held;
      for (const auto& [code, count] : file.inventory.images()) held.push_back(code);
      troubles.push_back({Severity::error,
                          text("{} has no code that runs on GPU {}", subject, device_text(gpu.device)),
                          {verdict.fix},
                          {"it has " + contents_text(held)}});
    } else if (verdict.fit == inspect::Fit::needs_jit) {
      troubles.push_back(
          {Severity::warning,
           text("{} has only PTX for GPU {}, so its first start is slow", subject, device_text(gpu.device)),
           {text("install a release of it that supports sm_{}", gpu.device.architecture)}});
    }
  }
}

Trouble from_mix(const Mix& mix) {
  const Finding finding = mixed_installation(mix);
  Trouble trouble{Severity::error, finding.headline, finding.helps};
  for (const auto& detail : finding.details)
    trouble.facts.push_back(detail.label.empty() ? "  " + detail.text : text("{}: {}", detail.label, detail.text));
  return trouble;
}

}  // namespace

PythonEnvironment survey_python(const std::string& path) {
  PythonEnvironment python{package_folders(path)};
  for (const std::string& folder : python.package_folders) find_frameworks(folder, python.frameworks);
  for (const InstalledFramework& framework : python.frameworks) {
    if (!framework.file.empty()) check_load(framework.file, python);
  }
  // The others are opened at run time. Those that need more come first, so that what they need is judged as theirs.
  for (const char* name : {"cusolver", "cusparse", "cublas", "cudnn", "cufft", "curand", "nccl"}) {
    for (const std::string& folder : python.package_folders) {
      for (const std::string& file : matching_files(folder, text("nvidia/*/lib/lib{}.so.*", name))) {
        const auto is_taken = [&](const InstalledFile& listed) { return listed.found.name == base_name(file); };
        if (std::ranges::none_of(python.libraries, is_taken)) check_load(file, python);
      }
    }
  }
  return python;
}

std::vector<Trouble> diagnose(const PythonEnvironment& python, const Cuda& cuda) {
  std::vector<Trouble> troubles;
  std::ranges::transform(python.mixes, std::back_inserter(troubles), from_mix);
  for (const InstalledFramework& framework : python.frameworks) {
    const std::string subject = text("{} {}", framework.name, framework.version);
    if (framework.file.empty()) {
      troubles.push_back({Severity::warning, text("{} was built without CUDA", subject), {"install its CUDA build"}});
    } else if (cuda.version != 0 && framework.cuda_major > cuda.version / 1000) {
      // Within one major version, a newer runtime works on an older driver.
      troubles.push_back({Severity::error,
                          text("{} is built for CUDA {}, and this driver supports only up to {}", subject,
                               framework.cuda_major, version_text(cuda.version)),
                          {text("update to {}, or install its build for CUDA {}",
                                driver_text(framework.cuda_major * 1000), cuda.version / 1000)}});
    } else if (!framework.compiles_its_kernels) {
      check_code(framework, cuda, troubles);
    }
  }
  return troubles;
}

}  // namespace cudaguard::doctor
