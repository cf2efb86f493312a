#include "gpu/models.h"

#include <fnmatch.h>

#include <algorithm>
#include <span>

namespace cudaguard {
namespace {

struct Model {
  int architecture;
  uint32_t shared_kibibytes;  // for one block, with the opt-in
  std::string_view cards;     // patterns, in lower case and without spaces
};

constexpr std::array<Model, 24> kModels{{
    {20, 48, "m20[579][05]|c20[57][05]|gtx[45][78]0"},
    {21, 48, "gtx[45][56]0"},
    {30, 48, "k10|k520|gtx6[5-9]0|gtx7[67]0"},
    {35, 48, "k[24]0|k[24]0[cmx]|gtx780|gtxtitan"},
    {37, 48, "k80"},
    {50, 48, "m10|gtx750|gtx9[56]0m"},
    {52, 48, "m4|m[46]0|gtx9[5-8]0|gtxtitanx"},
    {53, 48, "tx1|jetsonnano"},
    {60, 48, "p100|gp100"},
    {61, 48, "p4|p40|p[2456]000|gtx10[5-8]0|titanxp"},
    {62, 48, "tx2"},
    {70, 96, "v100|v100s|gv100|titanv"},
    {72, 96, "xavier"},
    {75, 64, "t4|gtx16[356]0|rtx20[678]0|titanrtx|quadrortx[4568]000"},
    {80, 163, "a[18]00|a30"},
    {86, 99, "a2|a10|a10g|a16|a40|rtx30[5-9]0|rtxa[2456][05]00|a[2456][05]00"},
    {87, 163, "orin"},
    {88, 99, ""},
    {89, 99, "l4|l[24]0|l40s|rtx40[5-9]0|rtx[2456][05]00ada"},
    {90, 227, "h[128]00|h20|gh200"},
    {100, 227, "b[12]00|gb200"},
    {103, 227, "b300|gb300"},
    {110, 227, "thor"},
    {120, 99, "rtx50[5-9]0|rtxpro[2456][05]00"},
}};
constexpr Model kNewest{121, 99, "gb10|dgxspark"};  // also stands for those that came after this table

// The rest of a name as nvidia-smi or TORCH_CUDA_ARCH_LIST writes it.
constexpr std::string_view kFiller =
    "nvidia|geforce|tesla|quadro|grid|jetson|agx|ti|super|sxm*|pcie|nvl|[0-9]*gb|hbm*|laptop|gpu|generation|blackwell|"
    "ptx|real|virtual";

bool matches(std::string_view patterns, const std::string& word) {
  return std::ranges::any_of(split(patterns, "|"), [&](std::string_view pattern) {
    return fnmatch(std::string(pattern).c_str(), word.c_str(), 0) == 0;
  });
}

int architecture_named(std::string word) {
  constexpr int kFarthestAhead = 199;
  if (matches(kNewest.cards, word)) return kNewest.architecture;
  for (const Model& model : kModels) {
    if (matches(model.cards, word) || matches(model.cards, "rtx" + word)) return model.architecture;
  }
  if (starts_with_any(word, "sm|compute")) word.erase(0, word.find_first_of("0123456789"));
  if (word.ends_with('a') || word.ends_with('f')) word.pop_back();
  if (word.size() > 2 && word[word.size() - 2] == '.') word.erase(word.size() - 2, 1);
  const int64_t number = whole_number(word).value_or(0);
  const bool is_known = std::ranges::find(kModels, number, &Model::architecture) != kModels.end();
  return is_known || (number >= kNewest.architecture && number <= kFarthestAhead) ? static_cast<int>(number) : 0;
}

// Takes the longest run of words that is a name.
bool take_gpu(std::span<std::string_view>& words, std::vector<int>& architectures) {
  constexpr size_t kMostWords = 3;
  for (size_t count = std::min(kMostWords, words.size()); count > 0; count--) {
    const int architecture =
        architecture_named(join({words.begin(), words.begin() + static_cast<ptrdiff_t>(count)}, ""));
    if (architecture == 0) continue;
    if (std::ranges::count(architectures, architecture) == 0) architectures.push_back(architecture);
    words = words.subspan(count);
    return true;
  }
  if (!matches(kFiller, std::string(words.front()))) return false;
  words = words.subspan(1);
  return true;
}

}  // namespace

GpuList parse_gpus(std::string_view list) {
  GpuList gpus;
  for (const std::string_view entry : split(list, ",;\n")) {
    const std::string lower = lower_case(entry);
    std::vector<std::string_view> all = split(lower, " \t\r_-+\"'");
    std::erase(all, "");
    for (std::span words(all); !words.empty();) {
      if (!take_gpu(words, gpus.architectures)) return {{}, std::string(trim(entry))};
    }
  }
  if (gpus.architectures.empty()) gpus.unknown = list;
  return gpus;
}

Device model_of(int architecture) {
  constexpr uint32_t kShortAxis = 65535;
  const auto* model = std::ranges::find(kModels, architecture, &Model::architecture);
  Device device;
  device.architecture = architecture;
  device.max_grid = {architecture < 30 ? kShortAxis : INT32_MAX, kShortAxis, kShortAxis};
  device.max_block = {1024, 1024, 64};
  device.max_threads = 1024;
  device.shared_per_block = 48 << 10;
  device.shared_with_opt_in = (model != kModels.end() ? *model : kNewest).shared_kibibytes << 10;
  return device;
}

}  // namespace cudaguard
