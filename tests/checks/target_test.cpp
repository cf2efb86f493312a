#include "harness/scenario_suite.h"

namespace harness {
namespace {

// The scenarios hold machine code for sm_90 alone, so every other target also lacks their code.
Case on_target(const char* scenario, const char* target, std::vector<std::string> phrases) {
  return {
      scenario,          {"target/no-code", "target/launch"}, std::move(phrases), {{"CUDAGUARD_TARGET", target}}, "",
      {"target/no-code"}};
}

SCENARIO_CASES(
    Target, on_target("wide_grid", "sm_20", {"grid.x is 65536", "65535", "sm_20", "would not run on sm_20"}),
    on_target("much_shared_memory", "Tesla T4", {"65537", "65536", "sm_75"}),
    {"in_clusters", {"target/no-code", "target/launch"}, {"cluster", "sm_86"}, {{"CUDAGUARD_TARGET", "8.6"}}},
    {"much_shared_memory", {}, {}, {{"CUDAGUARD_TARGET", "H100"}}, "fits"},
    {"plugin_launches", {}, {}, {{"CUDAGUARD_TARGET", "sm_120"}, {"PLUGIN", "libplugin.so"}}, "by_ptx"});

}  // namespace
}  // namespace harness
