#include "cli/inspect/scan.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "cli/inspect/limits.h"
#include "cli/inspect/zip_file.h"
#include "support/files.h"
#include "support/loader_search.h"
#include "support/text.h"

namespace cudaguard::inspect {
namespace {

namespace fs = std::filesystem;

struct stat status_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) throw BadFile(std::strerror(errno));
  return status;
}

// Many other files are zip files too, such as checkpoints and data sets, and packages ship broken ones as test data.
bool is_worth_opening(Format format, std::string_view name) {
  if (format == Format::zip) return lower_case(name).ends_with(".whl") || lower_case(name).ends_with(".egg");
  return format != Format::foreign && format != Format::thin_ar;
}

}  // namespace

void Scan::attempt(const std::string& path, const std::function<void()>& action) {
  progress_(result_, path);
  try {
    action();
  } catch (const BadFile& problem) {
    result_.problems.push_back({path, problem.what()});
  } catch (const fs::filesystem_error& problem) {
    result_.problems.push_back({path, problem.code().message()});
  }
}

void Scan::add(const std::string& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) return add_folder(path);
  add_file(path, Found::by_name);
  for (const FoundLibrary& library : linked_libraries(path)) {
    if (library.path.empty()) {
      result_.missing_libraries.push_back({path, library.name});
    } else {
      add_file(library.path, Found::on_the_way, path);
    }
  }
}

// Links to folders are not followed, so there are no loops.
void Scan::add_folder(const fs::path& folder) {
  attempt(folder, [&] {
    std::vector<fs::directory_entry> entries{fs::directory_iterator(folder), {}};
    std::sort(entries.begin(), entries.end());
    for (const fs::directory_entry& entry : entries) {
      std::error_code ignored;
      if (entry.is_regular_file(ignored)) add_file(entry.path(), Found::on_the_way);
      if (entry.is_directory(ignored) && !entry.is_symlink()) add_folder(entry.path());
    }
  });
}

void Scan::add_file(const std::string& path, Found found, const std::string& linked_by) {
  attempt(path, [&] {
    const struct stat status = status_of(path);
    if (!S_ISREG(status.st_mode)) throw BadFile("it is not a regular file");
    const File file(std::fopen(path.c_str(), "re"), std::fclose);
    if (!file) throw BadFile(std::strerror(errno));
    const Format format = format_of(read_file(path, kFirstBytes), path);
    result_.files_seen++;
    if (found == Found::on_the_way && !is_worth_opening(format, path)) return;
    if (status.st_size == 0) throw BadFile("it is empty");
    unpacked_ = 0;
    if (visited_.emplace(status.st_dev, status.st_ino).second)
      add_contents(fileno(file.get()), format, path, linked_by, 0);
  });
}

void Scan::add_contents(int descriptor, Format format, const std::string& path, const std::string& linked_by,
                        int depth) {
  if (format == Format::zip) return add_zip(descriptor, path, depth);
  Inventory inventory(most_kernels_);
  read_binary(descriptor, format, inventory);
  if (!inventory.images().empty()) result_.files.push_back({path, linked_by, std::move(inventory)});
}

void Scan::add_zip(int descriptor, const std::string& path, int depth) {
  if (depth == kDeepestNesting) throw BadFile(text("archives are nested deeper than the limit of {}", kDeepestNesting));
  for (ZipFile zip(descriptor); zip.next();) {
    const std::string member = text("{}!{}", path, zip.name());
    attempt(member, [&] {
      const Format format = format_of(zip.first_bytes(kFirstBytes), zip.name());
      result_.files_seen++;
      if (!is_worth_opening(format, zip.name())) return;
      if (zip.size() > kLargestMember)
        throw BadFile(text("it unpacks to more than the limit of {}", binary_units(kLargestMember)));
      unpacked_ += zip.size();
      if (unpacked_ <= kMostUnpacked) add_contents(fileno(zip.unpack().get()), format, member, "", depth + 1);
    });
    if (unpacked_ > kMostUnpacked)
      throw BadFile(text("it unpacks to more than the limit of {}", binary_units(kMostUnpacked)));
  }
}

}  // namespace cudaguard::inspect
