// Where CPython keeps its frames, as byte offsets, for 64-bit builds with the GIL. None of this is in CPython's
// contract, so any other version or build gets no Python frames.
#pragma once

#include <array>

namespace cudaguard {

constexpr int kAbsent = -1;

struct PythonLayout {
  int minor_version;
  int thread_frame;   // in PyThreadState
  int c_frame_frame;  // in _PyCFrame, where the thread points to one of those first
  int previous;       // this and the next four: in a frame
  int code;
  int instruction;
  int is_entry;
  int owner;
  int bytecode;  // this and the next four: in a code object. Absent if `instruction` is an index, not a pointer.
  int file_name;
  int function_name;
  int first_line;
  int version;
  int ascii_text;  // this and the next: in a compact string
  int wide_text;
};

constexpr std::array<PythonLayout, 7> kPythonLayouts{{
    {9, 24, kAbsent, 24, 32, 104, kAbsent, kAbsent, kAbsent, 104, 112, 40, kAbsent, 48, 72},
    {10, 24, kAbsent, 24, 32, 96, kAbsent, kAbsent, kAbsent, 104, 112, 40, kAbsent, 48, 72},
    {11, 56, 8, 48, 32, 56, 68, kAbsent, 184, 112, 128, 72, kAbsent, 48, 72},
    {12, 56, 0, 8, 0, 56, kAbsent, 70, 192, 112, 128, 68, 92, 40, 56},
    {13, 72, kAbsent, 8, 0, 56, kAbsent, 70, 200, 112, 128, 68, 92, 40, 56},
    {14, 72, kAbsent, 8, 0, 56, kAbsent, 74, 208, 112, 128, 68, 92, 40, 56},
    {15, 72, kAbsent, 8, 0, 56, kAbsent, 74, 208, 112, 128, 68, 92, 40, 56},
}};

constexpr int kPythonStringLength = 16;
constexpr int kPythonStringHash = 24;
constexpr int kPythonStringState = 32;
constexpr int kFirstNativeOwner = 3;  // frames with this owner or a later one mark where native code came in

}  // namespace cudaguard
