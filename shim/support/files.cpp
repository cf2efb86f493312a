#include "support/files.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace cudaguard {

std::string read_file(const std::string& path, size_t limit) {
  std::string contents(limit, '\0');
  FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  contents.resize(std::fread(contents.data(), 1, limit, file));
  std::fclose(file);
  return contents;
}

bool for_each_line(const std::string& path, const std::function<void(std::string_view)>& visit) {
  std::ifstream file(path);
  std::string buffer(kLongestLine + 1, '\0');
  while (file.getline(buffer.data(), std::ssize(buffer)))
    visit({buffer.data(), static_cast<size_t>(file.gcount()) - (file.eof() ? 0 : 1)});
  if (file.is_open() && !file.eof() && !file.bad()) errno = EMSGSIZE;
  return file.eof();
}

std::string absolute_path(const std::string& path) {
  return path.starts_with('/') ? path : working_folder() + "/" + path;
}

std::string working_folder() {
  std::string buffer(PATH_MAX, '\0');
  return getcwd(buffer.data(), buffer.size()) != nullptr ? buffer.data() : ".";
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

}  // namespace cudaguard
