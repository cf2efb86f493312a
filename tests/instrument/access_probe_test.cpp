#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "evidence/footprint.h"
#include "harness/process.h"
#include "instrument/cubin_lines.h"
#include "kernels/access_probe.h"
#include "simulator/host_memory.h"

namespace cudaguard {
namespace {

constexpr uint64_t kBase = 1 << 20;

std::unique_ptr<ProbeJob> job_for(uint64_t bytes, Recording recording = Recording::footprint) {
  static HostNotes notes;
  notes = {};
  auto job = std::make_unique<ProbeJob>();
  job->request = {&notes, 1, {{kBase, kBase + bytes, part_shift_for(bytes), recording}}};
  return job;
}

void write(ProbeJob& job, uint64_t offset, uint32_t bytes) {
  AccessProbe<simulator::HostMemory>::note(job, 16, kBase + offset, bytes, AccessKind::write, false);
}

TEST(AccessProbe, ProvenBytesWereTouchedAndInASmallBufferAllOfThemAreProven) {
  std::mt19937 random(7);
  for (int round = 0; round < 40; round++) {
    const uint64_t bytes = 300 + random() % (round % 2 == 0 ? 16'000 : 200'000);
    const auto job = job_for(bytes);
    std::vector<bool> touched(bytes), proven(bytes);
    for (int count = 0; count < 60; count++) {
      const uint32_t width = 1 + random() % 200;
      const uint64_t offset = random() % (bytes - width);
      write(*job, offset, width);
      std::fill_n(touched.begin() + static_cast<int64_t>(offset), width, true);
    }
    const Touch touch = touches_in(job->result.buffers[0], bytes).at(0);
    for (const ByteRange& range : *touch.proven) {
      for (uint64_t byte = range.begin; byte < range.end; byte++) {
        ASSERT_TRUE(touched.at(byte));
        proven[byte] = true;
      }
    }
    EXPECT_TRUE(bytes > uint64_t{kWindows} * kWindowBytes || proven == touched);
    EXPECT_EQ(job->result.first_stray_count, 0U);
  }
}

// A new instruction is noted in full, so giving each access its own shows what the short way must not lose.
TEST(AccessProbe, AKnownInstructionLeavesTheTraceThatANewOneWould) {
  std::mt19937 random(11);
  for (const uint64_t bytes : {100U, 4'000U, 40'000U}) {
    const auto known = job_for(bytes);
    const auto fresh = job_for(bytes);
    for (uint64_t count = 1; count <= 1500; count++) {
      const uint32_t width = 1U << random() % 6;
      const uint64_t address = kBase + random() % (bytes - width + 1);
      const auto kind = static_cast<AccessKind>(random() % kAccessKinds);
      AccessProbe<simulator::HostMemory>::note(*known, 16, address, width, kind, false);
      AccessProbe<simulator::HostMemory>::note(*fresh, 16 * count, address, width, kind, false);
    }
    EXPECT_EQ(std::memcmp(known->result.buffers, fresh->result.buffers, offsetof(BufferTrace, unwritten)), 0);
    EXPECT_EQ(known->result.first_stray_count, 0U);
    write(*known, bytes - 1, 2);
    EXPECT_EQ(known->result.first_stray_count, 1U);
  }
}

TEST(AccessProbe, WithNoRecordingOnlyAStrayLeavesAnythingToJudge) {
  const auto job = job_for(400, Recording::none);
  for (uint64_t offset = 0; offset < 400; offset += 4) write(*job, offset, 4);
  EXPECT_TRUE(touches_in(job->result.buffers[0], 400).empty());
  EXPECT_EQ(job->request.host_notes->has_result, 1U);
  EXPECT_EQ(job->request.host_notes->needs_judging, 0U);

  write(*job, 398, 4);
  EXPECT_EQ(job->request.host_notes->needs_judging, 1U);
  const auto& instructions = job->result.instructions;
  const auto* strayed = std::ranges::find(instructions, 1U, &InstructionTrace::has_strayed);
  ASSERT_NE(strayed, std::end(instructions));
  EXPECT_EQ(strayed->home, 1U);
  EXPECT_EQ(strayed->lowest_stray.sample.address, kBase + 398);
}

TEST(AccessProbe, AReadNeedsJudgingOnlyIfNothingWroteItsBytes) {
  const auto job = job_for(400, Recording::unwritten_reads);
  write(*job, 0, 4);
  AccessProbe<simulator::HostMemory>::note(*job, 32, kBase, 4, AccessKind::read, false);
  EXPECT_EQ(job->request.host_notes->needs_judging, 0U);
  AccessProbe<simulator::HostMemory>::note(*job, 32, kBase + 4, 4, AccessKind::read, false);
  EXPECT_EQ(job->request.host_notes->needs_judging, 1U);
}

TEST(AccessProbe, AMatrixWithOneColumnLeftOutIsNotWhole) {
  constexpr uint64_t kRow = 1024;
  const auto job = job_for(kRow * kRow);
  for (uint64_t row = 0; row < kRow; row++) {
    write(*job, row * kRow, 500);
    write(*job, row * kRow + 504, kRow - 504);
  }
  EXPECT_TRUE(touches_in(job->result.buffers[0], kRow * kRow).at(0).proven);
  for (uint64_t row = 0; row < kRow; row++) write(*job, row * kRow + 500, 4);
  EXPECT_FALSE(touches_in(job->result.buffers[0], kRow * kRow).at(0).proven);
}

TEST(AccessProbe, ABulkStoresMaskIsNoPartOfItsSize) {
  const auto job = job_for(4096);
  AccessProbe<simulator::HostMemory>::note_bulk_store(*job, 16, kBase, 0x00F0'0002, AccessKind::write);
  const ByteRanges stored = *touches_in(job->result.buffers[0], 4096).at(0).proven;
  ASSERT_EQ(stored.size(), 2);
  EXPECT_EQ(std::tuple(stored[0].begin, stored[0].end, stored[1].begin, stored[1].end), std::tuple(4, 8, 20, 24));
}

// The object holds one uncompressed cubin, behind its own ELF header.
std::string walk_cubin() {
  const std::string object = harness::contents(harness::built("tests/programs/access.o"));
  return object.substr(object.find("\177ELF", 1));
}

TEST(CubinLines, NameAnInlinedFunctionAndItsCaller) {
  const std::string cubin = walk_cubin();
  for (const char* kernel : {"_Z4walkPflli4Step", "_Z10walk_tablePPflli4Step"}) {
    bool has_inlined = false;
    for (uint64_t offset = 0; offset < 512; offset += 16) {
      const std::vector<KernelLine> lines = lines_at(cubin, kernel, offset);
      ASSERT_FALSE(lines.empty());
      EXPECT_EQ(lines.back().symbol, kernel);
      EXPECT_TRUE(lines.back().file.ends_with("programs/access.cu"));
      has_inlined = has_inlined || (lines.size() == 2 && lines[0].symbol.find("take_step") != std::string::npos &&
                                    lines[0].line < lines[1].line);
    }
    EXPECT_TRUE(has_inlined);
  }
  EXPECT_TRUE(lines_at(cubin, "other", 0).empty());
}

TEST(CubinLines, ADamagedCubinGivesLinesOrNone) {
  const std::string cubin = walk_cubin().substr(0, 32 << 10);
  ASSERT_TRUE(has_line_table(cubin));
  std::mt19937 random(3);
  int empty = 0;
  for (int round = 0; round < 500; round++) {
    std::string damaged = cubin;
    for (int count = 0; count < 100; count++) damaged[random() % damaged.size()] = static_cast<char>(random());
    empty += lines_at(damaged, "_Z4walkPflli4Step", 64).empty() ? 1 : 0;
  }
  EXPECT_GT(empty, 0);
  EXPECT_FALSE(has_line_table("\177ELF"));
}

}  // namespace
}  // namespace cudaguard
