#include "report/test_name.h"

#include <array>
#include <utility>

#include "support/helper_process.h"
#include "support/lifetime.h"
#include "support/loaded_objects.h"
#include "support/peek.h"
#include "support/processes.h"
#include "support/text.h"

namespace cudaguard {
namespace {

// "tests/test_net.py::test_step[8] (call)"
std::string pytest_test() {
  const std::string value = environment_value("PYTEST_CURRENT_TEST").value_or("");
  return value.substr(0, value.rfind(" ("));
}

// GoogleTest is mostly linked statically, takes a lock to name its test, and may be destroyed by now. So none of it
// is called: its memory is only peeked at.
struct GoogleTest {
  uintptr_t instance = 0;  // of testing::UnitTest

  GoogleTest() {
    for (const LoadedObject& object : loaded_objects()) {
      const bool may_hold_it = object.is_executable || contains(base_name(object.path), "test");
      if (!may_hold_it || !object.holds_text("GTEST_SHARD_INDEX")) continue;
      const std::vector<std::string> address =
          ask_helper("variable", {object.path, "_ZZN7testing8UnitTest11GetInstanceEvE8instance"});
      if (!address.empty()) instance = object.bias + whole_number(address[0]).value_or(0);
    }
  }
};

template <size_t kCount>
std::array<uintptr_t, kCount> words_at(uintptr_t address) {
  using Words = std::array<uintptr_t, kCount>;
  return peek(reinterpret_cast<const Words*>(address)).value_or(Words{});
}

// A std::string of libstdc++ starts with its characters' address and their count.
std::string string_at(uintptr_t address) {
  constexpr size_t kLongest = 4096;
  const auto [characters, size] = words_at<2>(address);
  std::string copy(size <= kLongest ? size : 0, '\0');
  return peek_bytes(characters, copy.data(), copy.size()) ? copy : "";
}

// The offsets differ between releases, but the running TestSuite and TestInfo are always neighbours in UnitTestImpl.
// A TestInfo starts with its suite's name and its own, and a TestSuite has that name after its vtable.
std::string googletest_test(uintptr_t instance) {
  constexpr size_t kImplSlot = 8;  // after the vtable and the mutex
  const auto slots = words_at<64>(words_at<kImplSlot + 1>(instance)[kImplSlot]);
  for (size_t at = 0; at + 1 < slots.size(); at++) {
    const std::string suite = string_at(slots.at(at) + sizeof(void*));
    if (!suite.empty() && suite == string_at(slots.at(at + 1)))
      return text("{}.{}", suite, string_at(slots.at(at + 1) + sizeof(std::string)));
  }
  return "";
}

struct CTest {
  std::string name;

  CTest() {
    for (pid_t child = getpid(), parent = getppid(); parent > 0; child = std::exchange(parent, parent_of(parent))) {
      if (name_of_process(parent) != "ctest") continue;
      name = join(ask_helper("ctest", {std::to_string(parent), std::to_string(child)}), " or ");
      return;
    }
  }
};

}  // namespace

std::string current_test() {
  const uintptr_t instance = process_local<GoogleTest>().instance;
  const std::string innermost = instance != 0 ? googletest_test(instance) : "";
  return innermost.empty() ? pytest_test() : innermost;
}

const std::string& current_ctest() { return process_local<CTest>().name; }

}  // namespace cudaguard
