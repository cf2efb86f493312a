#include "libraries/hooks/stubs.h"

#include <sys/mman.h>

#include <cerrno>

#include "support/address.h"
#include "support/peek.h"

extern "C" char cudaguard_library_stubs[];  // NOLINT(modernize-avoid-c-arrays)
DEFINE_NUMBERED_STUBS("cudaguard_library_stubs", "4096", "cudaguard_enter_library_stub");

namespace cudaguard {
namespace {

constexpr size_t kStubBytes = 16;
constexpr uintptr_t kPage = 4096;

static_assert(kStubCount == 4096 && offsetof(SavedRegisters, integers) == 64);

// Real arguments are always there, so a page that is not holds none.
size_t readable_bytes(uintptr_t address, size_t wanted) {
  const uintptr_t own_page = (address - 1) / kPage * kPage;
  const uintptr_t next_page = own_page + kPage;
  if (address + wanted <= next_page) return wanted;
  const int host_errno = errno;
  unsigned char resident = 0;
  // A sandbox may forbid the peek itself, and then only an unmapped page can be told.
  const bool is_there =
      host_can_read(next_page) || (errno != EFAULT && mincore(reinterpret_cast<void*>(next_page), 1, &resident) == 0);
  errno = host_errno;
  return is_there ? wanted : next_page - address;
}

}  // namespace

StackWords readable_part(const StackWords& words) {
  StackWords copy{};
  const size_t count = readable_bytes(address_of(&words), sizeof words) / sizeof(uint64_t);
  for (size_t index = 0; index < count; index++) copy[index] = word_at(words, index);
  return copy;
}

void* stub_at(size_t stub) { return &cudaguard_library_stubs[stub * kStubBytes]; }

}  // namespace cudaguard
