#include "stack/python_layout.h"

#include <fstream>

#include "harness/process.h"
#include "support/text.h"

namespace harness {
namespace {

using namespace cudaguard;

// Expressions in C over CPython's own headers, with the values that we take them to have.
std::map<std::string, int> claims_of(const PythonLayout& layout) {
  const int minor = layout.minor_version;
  const auto in_frame = [&](const char* field) {
    return text("offsetof({}, {})", minor < 11 ? "PyFrameObject" : "_PyInterpreterFrame", field);
  };
  const char* thread_frame = minor < 11 ? "frame" : (minor < 13 ? "cframe" : "current_frame");
  const char* instruction = minor < 11 ? "f_lasti" : (minor < 13 ? "prev_instr" : "instr_ptr");
  std::map<std::string, int> claims{
      {text("offsetof(PyThreadState, {})", thread_frame), layout.thread_frame},
      {"offsetof(_PyCFrame, current_frame)", layout.c_frame_frame},
      {in_frame(minor < 11 ? "f_back" : "previous"), layout.previous},
      {in_frame(minor < 13 ? "f_code" : "f_executable"), layout.code},
      {in_frame(instruction), layout.instruction},
      {in_frame("is_entry"), layout.is_entry},
      {in_frame("owner"), layout.owner},
      {"offsetof(PyCodeObject, co_code_adaptive)", layout.bytecode},
      {"offsetof(PyCodeObject, co_filename)", layout.file_name},
      {text("offsetof(PyCodeObject, {})", minor < 11 ? "co_name" : "co_qualname"), layout.function_name},
      {"offsetof(PyCodeObject, co_firstlineno)", layout.first_line},
      {"offsetof(PyCodeObject, co_version)", layout.version},
      {"sizeof(PyASCIIObject)", layout.ascii_text},
      {"sizeof(PyCompactUnicodeObject)", layout.wide_text},
      {"offsetof(PyASCIIObject, length)", kPythonStringLength},
      {"offsetof(PyASCIIObject, state)", kPythonStringState},
      {"FRAME_OWNED_BY_FRAME_OBJECT + 1", layout.owner == kAbsent ? kAbsent : kFirstNativeOwner}};
  std::erase_if(claims, [](const auto& claim) { return claim.second == kAbsent; });
  return claims;
}

const char* frame_header(int minor) {
  if (minor < 11) return "frameobject.h";
  return minor < 14 ? "internal/pycore_frame.h" : "internal/pycore_interpframe_structs.h";
}

TEST(PythonLayout, IsThatOfEachInterpretersHeaders) {
  const std::string pythons = "python3:" + environment_value("TEST_PYTHONS").value_or("python3");
  for (const std::string_view python : split(pythons, ":")) {
    SCOPED_TRACE(python);
    const char* question =
        "import sys, sysconfig; print(sys.version_info.minor, sysconfig.get_path('include'), sep='\\n')";
    const std::string answer = run({std::string(python), "-c", question}).out;
    const std::vector<std::string_view> lines = split(answer, "\n");
    const auto* layout = std::ranges::find(kPythonLayouts, whole_number(lines.at(0)), &PythonLayout::minor_version);
    ASSERT_NE(layout, kPythonLayouts.end()) << "no layout for Python 3." << lines.at(0);
    std::ofstream check(scratch() / "check.c");
    check << text("#define Py_BUILD_CORE\n#include <Python.h>\n#include <stddef.h>\n#include <{}>\n",
                  frame_header(layout->minor_version));
    for (const auto& [theirs, value] : claims_of(*layout))
      check << text("_Static_assert({0} == {1}, \"{0}\");\n", theirs, value) << std::flush;
    const Outcome compiled = run({"cc", "-fsyntax-only", "-I", std::string(lines.at(1)), "check.c"});
    EXPECT_EQ(compiled.status, 0) << compiled.err;
  }
}

}  // namespace
}  // namespace harness
