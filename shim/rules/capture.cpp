#include "rules/capture.h"

#include "rules/wording.h"

namespace cudaguard {
namespace {

struct Offence {
  std::string why;
  std::string help;
};

Offence offence_of(const CaptureFailure& failure) {
  switch (failure.error) {
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
      return {"it uses the default stream, which would have to wait for the capturing one",
              "pass the capturing stream to this call, or to the library that makes it"};
    case CUDA_ERROR_STREAM_CAPTURE_UNJOINED:
      return {"a stream that joined the capture was not joined back",
              "before ending the capture, record an event on each forked stream and make the first stream wait for it"};
    case CUDA_ERROR_STREAM_CAPTURE_UNMATCHED:
      return {"the capture began on another stream", "end the capture on the stream that began it"};
    case CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD:
      return {"the capture began on another thread", "end it on that thread, or use cudaStreamCaptureModeRelaxed"};
    case CUDA_ERROR_STREAM_CAPTURE_MERGE:
    case CUDA_ERROR_STREAM_CAPTURE_ISOLATION:
      return {"it waits for work from outside this capture",
              "wait for that event before the capture begins, or record it inside"};
    case CUDA_ERROR_CAPTURED_EVENT:
      return {"its event was recorded inside the capture",
              "query or wait for the event only after the capture has ended"};
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
      return {"an earlier call had failed in it",
              "check the result of every call during the capture, and fix the first failure"};
    default: break;
  }
  if (failure.pool_is_off && contains_any(failure.call, "cudaMalloc|cudaFree")) {
    return {"with --no-pool each tensor is an allocation, and a capture allows none",
            "leave that setting out: --mode full checks tensors inside the pool, and graphs still work"};
  }
  if (contains_any(failure.call, "Alloc|Malloc|Free|Register")) {
    return {"memory cannot be allocated or freed this way during one",
            "allocate before the capture begins (a warm-up run does that for libraries), or use cudaMallocAsync and "
            "cudaFreeAsync on the capturing stream"};
  }
  if (contains(failure.call, "Batch"))
    return {"a batch of copies cannot be captured",
            "while the stream is capturing, make each copy with cudaMemcpyAsync"};
  if (contains_any(failure.call, "Synchronize|Query|Memcpy")) {
    return {"captured work does not run yet, so the host cannot wait for it",
            "move the wait before or after the capture, and copy with cudaMemcpyAsync; in PyTorch, .item(), .cpu() and "
            "print wait too"};
  }
  return {"it is not allowed during one", "make this call before the capture begins"};
}

}  // namespace

Finding explain_capture_failure(const CaptureFailure& failure) {
  const Capture capture = failure.capture.value_or(Capture{});
  const bool ends = contains(failure.call, "EndCapture");
  if (ends && !capture.broken_by.empty()) {
    return {Rule::capture_ended_broken, "there is no graph, because {} broke this capture earlier, at {}",
            capture.broken_by, failure.broken_place};
  }
  const Offence offence = offence_of(failure);
  Finding finding(Rule::capture_broken, "{} broke a graph capture: {}", failure.call, offence.why);
  if (failure.error == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
    finding.headline = text("the graph capture is broken: {}", offence.why);
  finding.help("{}", offence.help);
  if (!failure.capture) return finding;

  finding.history("capture began at", capture.began_at);
  if (capture.thread == failure.thread) {
    finding.note("the capture is on {}, and this thread ({}) began it", stream_text(capture.stream), failure.thread);
  } else {
    finding.note("this is thread {}; thread {} began the capture, on {}", failure.thread, capture.thread,
                 stream_text(capture.stream));
    if (capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && failure.error == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) {
      finding.help(
          "or capture with cudaStreamCaptureModeThreadLocal, which leaves other threads free to make such calls");
    }
  }
  finding.cause = text("capture {}", capture.id);
  return finding;
}

Finding missed_kernel(const std::string& kernel_symbol, const Capture& capture) {
  Finding finding(Rule::capture_missed_kernel,
                  "{} missed the graph: it went to the default stream while this thread captures {}",
                  kernel_text(kernel_symbol), stream_text(capture.stream));
  name_kernel(finding, kernel_symbol);
  return finding.history("capture began at", capture.began_at)
      .note("it runs once, now, and replays of the graph will not run it")
      .help("pass the capturing stream to the launch: {}",
            capture.began_at != nullptr && !capture.began_at->python.empty()
                ? "PyTorch's is torch.cuda.current_stream(), and in an extension at::cuda::getCurrentCUDAStream()"
                : "kernel<<<grid, block, 0, stream>>>");
}

Finding replay_over_freed(const Work& launch, const Graph::BufferUse& use, const Allocation& freed) {
  Finding finding(Rule::capture_freed_memory,
                  "this graph uses memory that was freed since capture: argument {} of {} was {}", use.argument,
                  kernel_text(launch.kernel->symbol), position_text(use.pointer, freed));
  finding.history("captured at", launch.stack);
  add_history(finding, freed);
  if (freed.kind == MemoryKind::tensor)
    finding.help("put new input into the captured tensor, with copy_(): assigning to its name frees it");
  return finding
      .note("a graph keeps the addresses that it was captured with, so the replay faults or corrupts other data")
      .help("keep the buffer alive for as long as the graph, or capture the graph again after reallocating");
}

}  // namespace cudaguard
