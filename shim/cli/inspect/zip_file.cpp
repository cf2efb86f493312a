#include "cli/inspect/zip_file.h"

#include <minizip/unzip.h>

#include <climits>
#include <cstring>
#include <filesystem>
#include <utility>

#include "helper/elf_file.h"
#include "support/text.h"

namespace cudaguard::inspect {

ZipFile::ZipFile(int descriptor) : archive_(unzOpen64(text("/proc/self/fd/{}", descriptor).c_str()), unzClose) {
  if (!archive_) throw BadFile("the zip archive is truncated or corrupt");
}

bool ZipFile::next() {
  const int moved = std::exchange(started_, true) ? unzGoToNextFile(archive_.get()) : unzGoToFirstFile(archive_.get());
  if (moved == UNZ_END_OF_LIST_OF_FILE) return false;
  unz_file_info64 member{};
  std::string name(PATH_MAX, '\0');
  if (moved != UNZ_OK || unzGetCurrentFileInfo64(archive_.get(), &member, name.data(), name.size() - 1, nullptr, 0,
                                                 nullptr, 0) != UNZ_OK) {
    throw BadFile("the zip archive's directory is corrupt");
  }
  name_ = name.substr(0, name.find('\0'));
  size_ = member.uncompressed_size;
  return true;
}

void ZipFile::open_member() {
  if (unzOpenCurrentFile(archive_.get()) != UNZ_OK)
    throw BadFile("it is corrupt, or packed by a method other than deflate");
}

std::string ZipFile::first_bytes(size_t count) {
  open_member();
  std::string bytes(count, '\0');
  const int got = unzReadCurrentFile(archive_.get(), bytes.data(), count);
  if (got < 0) throw BadFile("its compressed data is corrupt or encrypted");
  bytes.resize(got);
  return bytes;
}

File ZipFile::unpack() {
  const std::string folder = std::filesystem::temp_directory_path();
  const auto cannot_store = [&] {
    return BadFile(text("it cannot be unpacked into {}: {}", folder, std::strerror(errno)));
  };
  std::string path = folder + "/cudaguard-XXXXXX";
  File file(fdopen(mkstemp(path.data()), "w+"), std::fclose);
  if (!file || unlink(path.c_str()) != 0) throw cannot_store();
  open_member();
  std::string piece(1 << 18, '\0');
  int got = 0;
  while ((got = unzReadCurrentFile(archive_.get(), piece.data(), piece.size())) > 0) {
    if (std::fwrite(piece.data(), got, 1, file.get()) != 1 || std::fflush(file.get()) != 0) throw cannot_store();
  }
  if (got < 0 || unzCloseCurrentFile(archive_.get()) != UNZ_OK) throw BadFile("its compressed data is corrupt");
  return file;
}

}  // namespace cudaguard::inspect
