// fuzz_readers SEED ROUNDS FILE... damages each file in seeded ways and hands it to the fatbin, cubin and core readers.
// It is built with AddressSanitizer and UndefinedBehaviorSanitizer, which end it at the first fault.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <iostream>
#include <random>

#include "cli/inspect/binaries.h"
#include "cli/inspect/limits.h"
#include "helper/jobs.h"
#include "support/files.h"

namespace {

using namespace cudaguard;

struct Counts {
  uint64_t with_code = 0;
  uint64_t refused = 0;
  uint64_t core_facts = 0;
} counts;

// Headers, and the tables at the end of an ELF file, are where one byte changes the most.
size_t place_to_damage(const std::string& bytes, std::mt19937_64& random) {
  const size_t anywhere = random() % bytes.size();
  const size_t header = bytes.find(random() % 2 == 0 ? "\177ELF" : "\x50\xED\x55\xBA", random() % 2 * anywhere);
  if (random() % 2 == 0 && header != std::string::npos) return header + random() % 128;
  return random() % 2 == 0 ? anywhere : bytes.size() - 1 - random() % std::min<size_t>(bytes.size(), 2048);
}

std::string damaged(std::string bytes, std::mt19937_64& random) {
  for (uint64_t edits = 1 + random() % 6; edits > 0; edits--) {
    const std::array<uint64_t, 6> values{0,       UINT64_MAX, INT32_MAX, uint64_t{1} << random() % 64, bytes.size(),
                                         random()};
    const size_t width = size_t{1} << random() % 4;
    const size_t at = place_to_damage(bytes, random) / width * width;
    if (at + width <= bytes.size()) std::memcpy(&bytes[at], &values.at(random() % values.size()), width);
  }
  if (random() % 8 == 0) bytes.resize(random() % bytes.size());
  return bytes;
}

void read_all_ways(const std::string& bytes, const std::string& name) {
  const int file = memfd_create("input", 0);
  if (pwrite(file, bytes.data(), bytes.size(), 0) < 0) std::abort();
  image_contents(reader_of(bytes), 0);
  try {
    inspect::Inventory inventory(SIZE_MAX);
    inspect::read_binary(file, inspect::format_of(bytes.substr(0, inspect::kFirstBytes), name), inventory);
    counts.with_code += inventory.images().empty() ? 0 : 1;
  } catch (const BadFile&) {
    counts.refused++;
  }
  try {
    helper::read_gpu_core(open_elf(file));
  } catch (const BadFile&) {
    counts.refused++;
  }
  close(file);
}

}  // namespace

// In place of the helper's own.
void cudaguard::helper::send(const Fields& /*fields*/) { counts.core_facts++; }

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape): one that escapes is a finding
  elf_version(EV_CURRENT);
  std::mt19937_64 random(std::stoull(arguments[1]));
  for (int file = 3; file < count; file++) {
    const std::string whole = read_file(arguments[file], 16 << 20);
    for (int round = std::stoi(arguments[2]); round > 0; round--)
      read_all_ways(damaged(whole, random), arguments[file]);
  }
  std::cout << counts.with_code << ' ' << counts.refused << ' ' << counts.core_facts << '\n';
}
