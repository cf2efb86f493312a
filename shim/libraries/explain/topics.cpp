#include "libraries/explain/topics.h"

#include "cli/explain/layout.h"
#include "libraries/tables/statuses.h"
#include "report/catalogue.h"
#include "support/text.h"

namespace cudaguard::explain {
namespace {

constexpr const char* kRunIt = "For the cause in your program, with its line: cudaguard run -- PROGRAM";

// A longer name comes before one that it contains.
constexpr std::string_view kFileStems =
    "nvJitLink|cublasLt|cublas|cudnn|cufft|cusparseLt|cusparse|cusolver|curand|nccl|nvrtc|cupti|cudart|nvshmem";

std::string_view stem_in(std::string_view words) {
  const std::string lower = lower_case(words);
  for (const std::string_view stem : split(kFileStems, "|")) {
    if (contains(lower, lower_case(stem))) return stem;
  }
  return "";
}

// A framework's own C++ names mention cuDNN and NCCL too, and say nothing of their files.
std::string_view stem_of_symbol(std::string_view symbol_and_version) {
  if (const size_t version = symbol_and_version.find("version lib"); version != std::string_view::npos)
    return stem_in(symbol_and_version.substr(version));
  const std::string_view symbol = split(trim(symbol_and_version), " ,")[0];
  if (symbol.starts_with("_Z")) return symbol.starts_with("_ZN5cudnn") ? "cudnn" : "";
  const std::string_view stem = stem_in(symbol);
  return symbol.starts_with(stem) || symbol.starts_with("__") ? stem : "";
}

// Ids between spaces.
std::string_view likely_rules(const LibraryStatus& status) {
  if (status.name == "ncclInvalidUsage") return "library/shared-gpu";
  if (contains_any(status.name, "VERSION_MISMATCH|SUBLIBRARY")) return "library/mixed-installation";
  if (contains_any(status.name, "INVALID_DEVICE|STREAM_MISMATCH")) return "library/wrong-device";
  if (status.name == "CUFFT_INVALID_PLAN") return "library/bad-handle";
  if (contains_any(status.name, "INVALID_SIZE|LENGTH_NOT")) return "library/size";
  if (contains(status.name, "ALIGNED") || status.name == "CUFFT_INVALID_VALUE") return "library/alignment";
  if (status.name == "CUBLAS_STATUS_NOT_SUPPORTED") return "library/unsupported-types library/alignment";
  if (status.name.ends_with("INVALID_VALUE") && status.library != Library::cudnn)
    return "library/leading-dimension library/size";
  if (status.name == "CUDNN_STATUS_BAD_PARAM" || status.name == "CUDNN_STATUS_NOT_SUPPORTED") return "library/size";
  if (status.kind == StatusKind::no_memory) return "memory/out-of-memory";
  if (status.name.ends_with("STATUS_NOT_INITIALIZED"))
    return "memory/out-of-memory fault/assert device/old-driver library/mixed-installation";
  if (status.name == "ncclUnhandledCudaError")
    return "memory/out-of-memory fault/illegal-address device/rank-as-ordinal";
  if (contains_any(status.name, "EXEC|LAUNCH_FAILURE|PREEXISTING|MAPPING_ERROR"))
    return "fault/illegal-address fault/assert library/wrong-device arch/no-code";
  return status.name.ends_with("INTERNAL_ERROR") ? "memory/out-of-memory fault/illegal-address" : "";
}

}  // namespace

std::optional<Topic> loader_message_in(std::string_view line) {
  constexpr std::string_view kUndefined = "undefined symbol:";
  const std::string lower = lower_case(line);
  const auto topic = [](LoaderMessage message, std::string_view stem) {
    const Topic about{Topic::Kind::loader_message, std::string(stem), static_cast<int64_t>(message)};
    return stem.empty() ? std::nullopt : std::optional(about);
  };
  if (const size_t at = lower.find(kUndefined); at != std::string::npos) {
    const std::string_view stem = stem_of_symbol(line.substr(at + kUndefined.size()));
    return topic(LoaderMessage::undefined_symbol, stem.empty() && contains(lower, "libcudnn_") ? "cudnn" : stem);
  }
  if (contains(lower, "not defined in file lib"))
    return topic(LoaderMessage::undefined_symbol, stem_in(line.substr(lower.find("not defined in file"))));
  if (const size_t at = lower.find("not found (required by");
      at != std::string::npos && contains(lower, "version `lib"))
    return topic(LoaderMessage::missing_version,
                 stem_in(line.substr(lower.find("version `lib"), at - lower.find("version `lib"))));
  if (contains_any(lower, "unable to load any of {libcudnn|cannot load symbol cudnn|could not load library libcudnn"))
    return topic(LoaderMessage::cudnn_part, "cudnn");
  if (const size_t at = lower.find("cannot open shared object file"); at != std::string::npos)
    return topic(LoaderMessage::missing_file, stem_in(split(trim(line.substr(0, at)), " /").back()));
  return std::nullopt;
}

std::optional<Topic> numbered_status_in(std::string_view spaced) {
  const std::vector<std::string_view> words = split(spaced, " ");
  std::optional<Library> library;
  for (size_t at = 0; at < words.size(); at++) {
    for (int index = 0; index < kLibraryCount; index++) {
      if (words[at].starts_with(lower_case(library_name(static_cast<Library>(index)))))
        library = static_cast<Library>(index);
    }
    const auto number = whole_number(words[at]);
    if (!library || !number) continue;
    const bool is_whole_query = words.size() == 4;
    const bool is_announced = contains_any(words[at - 1], "error|status|code|failure");
    const LibraryStatus* status = find_status(*library, static_cast<int>(*number));
    // In "cuBLAS call: CUDA error 2", the number is CUDA's.
    const bool is_cudas = at > 1 && words[at - 2].starts_with("cuda");
    if (status != nullptr && status->code == number && !is_cudas && (is_announced || is_whole_query))
      return Topic{Topic::Kind::library_status, std::string(status->name)};
  }
  return std::nullopt;
}

std::string library_status_page(std::string_view name) {
  std::vector<const LibraryStatus*> named;
  for (const LibraryStatus& status : library_statuses()) {
    if (status.name == name) named.push_back(&status);
  }
  const LibraryStatus& status = *named.back();
  std::string page = text("{} ({}), a status of {}\n", name, status.code, library_name(status.library));
  if (named.size() > 1) page += labelled("was", text("{} before cuDNN 9", named.front()->code));
  page += labelled("why", status.meaning);
  for (const std::string_view id : split(likely_rules(status), " ")) {
    if (const RuleInfo* rule = find_rule(id))
      page += labelled("cause", text("{}: {} {}", id, rule->summary, rule->fix));
  }
  page += labelled("help", fix_for(status));
  return status.kind == StatusKind::answer ? page : page + labelled("help", kRunIt);
}

std::string loader_message_page(const Topic& topic) {
  const std::string file = "lib" + topic.name;
  const std::string check = labelled("help",
                                     "To see each file, its release and why the loader chose it: cudaguard "
                                     "doctor --python PATH, or cudaguard run -- PROGRAM");
  if (static_cast<LoaderMessage>(topic.number) == LoaderMessage::missing_file) {
    return text("{} is missing\n", file) +
           labelled("why",
                    "The loader found no file of that name. The number after .so is the library's major version, "
                    "so a copy for another CUDA release does not count.") +
           labelled("help",
                    "Install that major version, and put its folder in LD_LIBRARY_PATH unless the framework "
                    "finds pip's copy by itself. Or install the build of the framework for the CUDA that you have.");
  }
  const std::string what =
      static_cast<LoaderMessage>(topic.number) == LoaderMessage::cudnn_part
          ? "libcudnn opens its sub-libraries at run time, and one is missing or is from another release."
          : text(
                "The {} that the loader chose is from another release than the file that needs it, usually an older "
                "one.",
                file);
  return text("library/mixed-installation: the wrong copy of {} was loaded\n", file) +
         labelled("why", what +
                             " LD_LIBRARY_PATH comes before the folder that pip's libraries name, and a copy that an "
                             "earlier import has loaded comes before both.") +
         labelled("help",
                  "Run with LD_LIBRARY_PATH unset. If it still fails, import the framework first, and have pip "
                  "check that its nvidia packages agree.") +
         check;
}

}  // namespace cudaguard::explain
