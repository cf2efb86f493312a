#include "support/loader_paths.h"

#include <array>
#include <climits>
#include <cstdio>
#include <map>
#include <memory>

#include "support/text.h"

namespace cudaguard {
namespace {

using Cache = std::map<std::string, std::vector<std::string>>;

// "libz.so.1 (libc6,x86-64) => /lib/x86_64-linux-gnu/libz.so.1"
Cache read_cache() {
  constexpr std::string_view kArrow = " => ";
  Cache cache;
  const std::unique_ptr<FILE, int (*)(FILE*)> listing(popen("/sbin/ldconfig -p 2>/dev/null", "re"), pclose);
  for (std::array<char, PATH_MAX> buffer{};
       listing && std::fgets(buffer.data(), buffer.size(), listing.get()) != nullptr;) {
    const std::string_view line = trim(buffer.data());
    if (const size_t arrow = line.find(kArrow); arrow != std::string_view::npos) {
      cache[std::string(line.substr(0, line.find(' ')))].emplace_back(line.substr(arrow + kArrow.size()));
    }
  }
  return cache;
}

}  // namespace

std::vector<std::string> library_path() {
  const std::string value = environment_value("LD_LIBRARY_PATH").value_or("");
  if (value.empty()) return {};
  const std::vector<std::string_view> folders = split(value, ":;");
  return {folders.begin(), folders.end()};
}

std::vector<std::string> system_libraries(const std::string& name) {
  static const Cache cache = read_cache();
  const auto found = cache.find(name);
  return found != cache.end() ? found->second : std::vector<std::string>();
}

}  // namespace cudaguard
