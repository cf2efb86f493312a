#include "checks/races/system_calls.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include "checks/races/host_watch.h"
#include "support/dynamic_tables.h"
#include "support/imports.h"

namespace cudaguard {
namespace {

using Word = uintptr_t;
constexpr size_t kNone = 6;  // among a function's arguments, this one is 1

enum class Effect { fills, drains, scatters, sets_handler };

struct Function {
  const char* name;
  Effect effect;
  size_t buffer = 1;
  size_t bytes = 2;
  size_t count = kNone;
};

constexpr std::array kFunctions{
    Function{"read", Effect::fills},
    Function{"__read_chk", Effect::fills},
    Function{"pread", Effect::fills},
    Function{"pread64", Effect::fills},
    Function{"recv", Effect::fills},
    Function{"recvfrom", Effect::fills},
    Function{"fread", Effect::fills, 0, 1, 2},
    Function{"fread_unlocked", Effect::fills, 0, 1, 2},
    Function{"__fread_chk", Effect::fills, 0, 2, 3},
    Function{"write", Effect::drains},
    Function{"pwrite", Effect::drains},
    Function{"pwrite64", Effect::drains},
    Function{"send", Effect::drains},
    Function{"sendto", Effect::drains},
    Function{"fwrite", Effect::drains, 0, 1, 2},
    Function{"fwrite_unlocked", Effect::drains, 0, 1, 2},
    Function{"readv", Effect::scatters},
    Function{"preadv", Effect::scatters},
    Function{"preadv64", Effect::scatters},
    Function{"preadv64v2", Effect::scatters},
    Function{"recvmsg", Effect::scatters},
    Function{"writev", Effect::scatters},
    Function{"pwritev", Effect::scatters},
    Function{"pwritev64", Effect::scatters},
    Function{"pwritev64v2", Effect::scatters},
    Function{"sendmsg", Effect::scatters},
    Function{"signal", Effect::sets_handler},
    Function{"sigaction", Effect::sets_handler},
};

std::array<std::atomic<Word>, kFunctions.size()> real_functions{};

[[gnu::noinline]] void make_way_for(const Function& function, const std::array<Word, kNone + 1>& arguments) {
  const int host_errno = errno;
  if (function.effect == Effect::fills || function.effect == Effect::drains) {
    const Word buffer = arguments.at(function.buffer);
    note_host_access({buffer, buffer + arguments.at(function.bytes) * arguments.at(function.count)},
                     function.effect == Effect::fills ? AccessKind::write : AccessKind::read);
  } else if (function.effect == Effect::scatters || static_cast<int>(arguments[0]) == SIGSEGV) {
    end_all_host_watches();
  }
  errno = host_errno;
}

// All of them take at most six arguments, each in an integer register.
template <size_t kIndex>
Word hook(Word a, Word b, Word c, Word d, Word e, Word f) {
  if (any_host_watch()) make_way_for(kFunctions[kIndex], {a, b, c, d, e, f, 1});
  return reinterpret_cast<decltype(&hook<kIndex>)>(real_functions[kIndex].load())(a, b, c, d, e, f);
}

template <size_t... kIndex>
void redirect_all(std::index_sequence<kIndex...> /*indices*/) {
  redirect_imports(std::array{
      Redirection{kFunctions[kIndex].name, reinterpret_cast<Word>(&hook<kIndex>), &real_functions[kIndex]}...});
}

}  // namespace

void shield_system_calls() {
  static std::atomic<uint64_t> loads_handled{0};
  const uint64_t loads = loads_so_far();
  if (loads_handled == loads) return;
  redirect_all(std::make_index_sequence<kFunctions.size()>());
  loads_handled = loads;
}

}  // namespace cudaguard
