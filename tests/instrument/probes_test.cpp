#include <cstring>

#include "checks/access/probe.h"
#include "harness/in_process.h"
#include "instrument/probe_set.h"
#include "kernels/access_probe.h"
#include "simulator/host_memory.h"
#include "support/address.h"

namespace cudaguard {
namespace {

class HostLink : public GpuLink {
 public:
  Pinned pin(size_t bytes) override {
    void* memory = blocks_.emplace_back(bytes).data();
    return {memory, address_of(memory)};
  }
  bool clear(CUdeviceptr start, size_t bytes, CUstream /*stream*/) override {
    return std::memset(reinterpret_cast<void*>(start), 0, bytes) != nullptr;
  }
  bool copy(uintptr_t to, uintptr_t from, size_t bytes, CUstream /*stream*/) override {
    return std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), bytes) != nullptr;
  }
  bool wait() override { return true; }

 private:
  std::vector<std::vector<char>> blocks_;
};

// Its job is one counter, behind that of the accesses.
struct Counter : Probe {
  static inline int counted = 0;

  static int& in(const Subject& subject) { return *reinterpret_cast<int*>(subject.job + sizeof(ProbeJob)); }
  [[nodiscard]] size_t end_of_job(size_t /*buffers*/) const override { return sizeof(ProbeJob) + sizeof(int); }
  bool prepare(const Subject& subject, CUstream /*of_launch*/) override { return (in(subject) = 0) == 0; }
  void judge(const Subject& subject, std::span<const Subject> /*sharers*/, Measurement& /*measured*/) override {
    counted = in(subject);
  }
};

constexpr ProbeKind kCounter{
    nullptr, {}, [](GpuLink&) -> std::unique_ptr<Probe> { return std::make_unique<Counter>(); }};

class Probes : public harness::InProcess {
 protected:
  // One instruction writes a word at each offset.
  Measurement run(std::initializer_list<uint64_t> offsets) {
    allocate();
    const Launch launch = launch_with(kBuffer);
    LaunchBuffers arguments;
    read_launch_buffers(launch, arguments);
    Subject subject = subject_of(launch, arguments, false);
    ProbeSet probes(std::make_unique<HostLink>(), std::array{&kAccessProbe, &kCounter});
    std::vector<char> job(probes.job_bytes(1), 'x');
    subject.job = address_of(job.data()) + kRoomBeforeJob;
    subject.module = reinterpret_cast<CUmodule>(1);
    EXPECT_TRUE(probes.prepare({&subject, 1}, launch.handle));
    for (const uint64_t offset : offsets) {
      AccessProbe<simulator::HostMemory>::note(*reinterpret_cast<ProbeJob*>(subject.job), 16, kBuffer + offset, 4,
                                               AccessKind::write, false);
      Counter::in(subject)++;
    }
    return probes.judge(subject, {});
  }
};

TEST_F(Probes, ShareALaunchAndMeasureIt) {
  const Measurement measured = run({8, kBytes - 4});
  EXPECT_EQ(findings(), "");
  EXPECT_EQ(Counter::counted, 2);
  EXPECT_FALSE(measured.has_strayed);
  EXPECT_EQ(measured.run.value().at(0).touches.at(0).hull, (ByteRange{8, kBytes}));
}

TEST_F(Probes, JudgeAnOverrunOnTheHost) {
  EXPECT_TRUE(run({8, kBytes}).has_strayed);
  EXPECT_THAT(findings(), testing::HasSubstr("access/out-of-bounds: `scale` wrote past the end"));
}

}  // namespace
}  // namespace cudaguard
