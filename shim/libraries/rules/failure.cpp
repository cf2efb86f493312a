#include "libraries/rules/failure.h"

#include "libraries/rules/arguments.h"
#include "libraries/rules/wording.h"
#include "libraries/tables/statuses.h"
#include "rules/wording.h"

namespace cudaguard {
namespace {

std::string owner_text(const LibraryHandle& handle, const CurrentContext& current) {
  return handle.device != current.device
             ? text("of device {}, while device {} is current", handle.device, current.device)
             : std::string("of another context than the current one");
}

Finding ranks_on_one_gpu(const LibraryFailure& failure) {
  const auto [first, second] = std::minmax(failure.ranks_on_one_gpu->first, failure.ranks_on_one_gpu->second);
  Finding finding(Rule::library_shared_gpu, "ranks {} and {} use the same GPU, which NCCL refuses", first, second);
  if (failure.local_rank && failure.current.device >= 0)
    finding.note("this process has local rank {}, and uses device {}", *failure.local_rank, failure.current.device);
  if (failure.visible_gpus == 1) {
    finding.note("it sees only one GPU");
    finding.help("start one rank for each GPU, or use a back end that lets ranks share one, such as Gloo or MPI");
  }
  return finding.help("{}",
                      failure.from_python
                          ? "call torch.cuda.set_device(int(os.environ[\"LOCAL_RANK\"])) before the first collective"
                          : "call cudaSetDevice with the local rank before the communicator is made");
}

Finding no_network(const MissingInterface& missing) {
  Finding finding(
      Rule::library_no_network, "NCCL found no network interface{}",
      missing.asked_for ? text(" that matches NCCL_SOCKET_IFNAME={}", shortened(*missing.asked_for, 80)) : "");
  finding.note("the interfaces that are up and have an address: {}",
               missing.present.empty() ? "none" : join(missing.present, ", "));
  if (missing.present.empty()) return finding.help("bring an interface up; on one machine, lo is enough");
  return finding.help("set NCCL_SOCKET_IFNAME to one of those that reaches the other ranks{}",
                      missing.asked_for ? ", or unset it" : "");
}

std::optional<Finding> bad_handle(const LibraryFailure& failure, const LibraryStatus* status) {
  const LibraryCall& call = failure.call;
  const std::string_view word = handle_word(call.library);
  if (call.handle && call.handle->destroyed) {
    return Finding(Rule::library_bad_handle, "{} was given a {} that was destroyed", call.function, word)
        .history("created at", call.handle->created_at)
        .history("destroyed at", call.handle->destroyed_at)
        .help("give the {} one owner: a copied object destroys it too", word);
  }
  if (!call.arguments.empty() && call.arguments[0].parameter.kind == ParameterKind::handle &&
      call.arguments[0].value == 0) {
    return Finding(Rule::library_bad_handle, "{} was given a null {}", call.function, word)
        .help("create the {} first, and check that this succeeds", word);
  }
  const bool may_be_the_cause = status == nullptr || status->kind == StatusKind::other ||
                                contains_any(status->name, "INVALID_DEVICE|STREAM_MISMATCH");
  if (!may_be_the_cause || !is_foreign_handle(call, failure.current)) return std::nullopt;
  Finding finding(Rule::library_wrong_device, "");
  add_foreign_handle(finding, call, failure.current);
  return finding;
}

Finding unexplained(const LibraryFailure& failure, const LibraryStatus* status) {
  if (status == nullptr) return {Rule::library_failed, "{} failed with status {}", failure.call.function, failure.code};
  Finding finding(Rule::library_failed, "{} failed with {}", failure.call.function, status->name);
  // cuDNN's reasons are lines of its source, but the others' say it better than a guess from the status.
  if (failure.reason.empty() || failure.call.library == Library::cudnn || status->kind != StatusKind::bad_argument)
    finding.detail("meaning", std::string(status->meaning));
  if (failure.pile && status->kind != StatusKind::bad_argument) add_handle_pile(finding, *failure.pile);
  return finding.help("{}", fix_for(*status));
}

Finding cause_of(const LibraryFailure& failure) {
  const LibraryStatus* status = find_status(failure.call.library, failure.code);
  if (failure.ranks_on_one_gpu) return ranks_on_one_gpu(failure);
  if (failure.missing_interface) return no_network(*failure.missing_interface);
  if (auto finding = bad_handle(failure, status)) return *finding;
  const bool was_refused =
      status != nullptr && (status->kind == StatusKind::bad_argument || status->kind == StatusKind::unsupported);
  if (auto finding = was_refused ? explain_library_arguments(failure) : std::nullopt) return *finding;
  return unexplained(failure, status);
}

}  // namespace

Finding explain_library_failure(const LibraryFailure& failure) {
  const LibraryCall& call = failure.call;
  Finding finding = cause_of(failure);
  finding.call = text("{} -> {}", library_call_text(call), status_text(call.library, failure.code));
  finding.variant = text("{} {}", call.function, failure.code);
  add_operands(finding, call);
  if (!failure.reason.empty()) finding.detail(std::string(library_name(call.library)), failure.reason);
  return finding.value("library", std::string(library_name(call.library)))
      .value("function", call.function)
      .value("status", int64_t{failure.code});
}

Finding device_scalar_in_host_mode(const LibraryCall& call, const LibraryArgument& scalar) {
  const std::string_view name = scalar.parameter.name;
  Finding finding(Rule::library_pointer_mode,
                  "{} is about to read {} on the CPU, but it is in GPU memory: the handle's pointer mode is host",
                  call.function, name);
  finding.call = library_call_text(call);
  if (scalar.memory.buffer()) add_history(finding, *scalar.memory.buffer());
  finding.value("library", std::string(library_name(call.library))).value("function", call.function);
  return finding.help("pass {} from host memory, or set the handle's pointer mode to device for this call", name);
}

bool is_foreign_handle(const LibraryCall& call, const CurrentContext& current) {
  return call.handle && !call.handle->destroyed && call.handle->context != nullptr && current.context != nullptr &&
         call.handle->context != current.context;
}

void add_foreign_handle(Finding& finding, const LibraryCall& call, const CurrentContext& current) {
  const std::string_view word = handle_word(call.library);
  finding.headline = text("{} was given a {} {}", call.function, word, owner_text(*call.handle, current));
  finding.history(text("{} created at", word), call.handle->created_at)
      .history("made current at", current.made_current_at);
  finding.helps = {text("keep one {} for each device or context, and make that one current before each use", word)};
}

void add_handle_pile(Finding& finding, const HandlePile& pile) {
  const Library library = library_of_function(pile.example.created_by).value_or(Library::cublas);
  const std::string_view word = handle_word(library);
  finding.detail("handles",
                 text("{} live {}s of {}, each with memory of its own, come from {} at", pile.count, word,
                      library_name(library), pile.example.created_by),
                 pile.example.created_at);
  finding.value("live_handles", pile.count);
  const std::string_view maker = pile.example.created_by;
  const std::string_view prefix = maker.substr(0, std::min(maker.find("Create"), maker.find("Plan")));
  finding.helps.insert(finding.helps.begin(), text("create the {} once and reuse it, or call {}Destroy{} on each", word,
                                                   prefix, library == Library::curand ? "Generator" : ""));
}

}  // namespace cudaguard
