#include "checks/access/rules.h"

#include <array>

#include "rules/argument_types.h"
#include "rules/wording.h"
#include "stack/names.h"
#include "support/address.h"

namespace cudaguard {
namespace {

const char* verb_of(AccessKind kind) {
  constexpr std::array kVerbs{"read", "wrote", "atomically wrote"};
  return kVerbs.at(static_cast<size_t>(kind));
}

std::string actor_text(const AccessSite& site) {
  return site.library_call.empty() ? kernel_text(site.kernel->symbol) : text("a kernel of {}", site.library_call);
}

int64_t offset_of(const BadAccess& bad) { return static_cast<int64_t>(bad.access.address - bad.buffer.address); }

const char* side_text(const BadAccess& bad) { return offset_of(bad) < 0 ? "before the start" : "past the end"; }

void add_access(Finding& finding, const BadAccess& bad, const AccessSite& site) {
  const AccessSample& access = bad.access;
  const Dimensions block{access.block[0], access.block[1], access.block[2]};
  const Dimensions thread{access.thread[0], access.thread[1], access.thread[2]};
  const std::string index = offset_of(bad) >= 0 ? index_text(offset_of(bad), bad.buffer.layout) : "";
  const bool has_buffer = bad.fault != BadAccess::Fault::wild;
  finding.detail("access", text("{}{}{}, by block {}, thread {}", counted(access.bytes, "byte"),
                                has_buffer ? text(" at offset {}", offset_of(bad)) : "",
                                index.empty() ? "" : ", which is index " + index, dimensions_text(block),
                                dimensions_text(thread)));
  add_kernel_lines(finding, site.lines);
  if (site.author != Author::framework) blame_kernel_line(finding, site.lines);
  finding.detail("launch", site.library_call.empty()
                               ? shape_text(site.shape)
                               : text("{}, {}", kernel_text(site.kernel->symbol), shape_text(site.shape)));
  name_kernel(finding, site.kernel->symbol);
  add_shape_values(finding, site.shape);
  if (has_buffer) finding.value("offset", offset_of(bad));
  finding.value("access_bytes", uint64_t{access.bytes});
  finding.value("block_index", block).value("thread_index", thread);
  finding.history("replayed at", site.replayed_at);
  if (has_buffer) add_history(finding, bad.buffer);
  finding.at = site.stack;
  finding.at_label = site.replayed_at != nullptr ? "put in a graph at" : "launched at";
  finding.cause = text("{} {} {}", info(finding.rule).id, address_of(site.kernel), address_of(site.stack));
  if (site.has_faulted) finding.note("the kernel faulted, so this is only one of its accesses");
  if (site.lines.empty() && site.author == Author::user) finding.note("build with -lineinfo to see the kernel's line");
}

// Reading an array as wider elements overruns it by a whole multiple.
void add_reach(Finding& finding, const BadAccess& bad) {
  if (offset_of(bad) < 0 || bad.furthest_end <= bad.buffer.end()) return;
  const uint64_t reach = bad.furthest_end - bad.buffer.address;
  const uint64_t times = reach / bad.buffer.size;
  if (reach == bad.buffer.size + bad.access.bytes) {
    finding.note("it goes just one access too far");
  } else if (reach % bad.buffer.size == 0 && (times == 2 || times == 4 || times == 8)) {
    finding.note("it reaches exactly {} times the buffer's size, as if its elements were {} times as wide", times,
                 times);
  } else {
    finding.note("it reaches {} past the end", counted(bad.furthest_end - bad.buffer.end(), "byte"));
  }
}

// A mask may also be the second argument of a load, or the third of a store.
std::string triton_bounds_help(std::string_view access, std::string_view statement) {
  if (!contains(statement, "tl."))
    return text("check this {}'s offsets, strides and mask against the tensor's shape", access);
  int depth = 0;
  int arguments = 1;
  for (const char letter : statement.substr(std::min(statement.find(text("tl.{}(", access)), statement.size()))) {
    depth += static_cast<int>(letter == '(' || letter == '[') - static_cast<int>(letter == ')' || letter == ']');
    arguments += static_cast<int>(letter == ',' && depth == 1);
    if (letter == '=' || (letter == ')' && depth == 0)) {
      arguments -= static_cast<int>(letter == '=');
      break;
    }
  }
  if (contains_any(statement, "mask|boundary_check") || arguments > (access == "load" ? 1 : 2))
    return text("this {}'s mask lets the access through: compare its bounds, and the strides, with the tensor's shape",
                access);
  return text("give this {} a mask, and check its strides", access);
}

// The kernel walks further than the tensor is long, by the ratio of their elements.
std::optional<Finding> wrong_element_type(const BadAccess& bad, const AccessSite& site, Rule rule) {
  const std::string pointer = offset_of(bad) >= 0 ? wider_pointer_for(bad.buffer, *site.kernel) : "";
  if (pointer.empty()) return std::nullopt;
  Finding finding(rule, "{} takes {} as `{}`, and so {} past its end", actor_text(site), allocation_text(bad.buffer),
                  pointer, verb_of(bad.access.kind));
  add_access(finding, bad, site);
  finding.cause = (bad.access.kind == AccessKind::read ? "read " : "") + out_of_bounds_cause(site.kernel);
  return finding.help("{}", type_advice(bad.buffer, pointer));
}

void add_bounds_help(Finding& finding, const BadAccess& bad, const AccessSite& site) {
  if (looks_wrapped(bad.access.address, bad.buffer)) {
    constexpr std::array kHelps{"compute the index in 64 bits, as in size_t(blockIdx.x) * width",
                                "compute the offset in 64 bits, as in tl.program_id(0).to(tl.int64) * stride",
                                "split the work, so that each buffer has fewer than 2^31 elements"};
    finding.detail("guess", "an index of 32 bits has overflowed: with 2^32 more elements, it lies in the buffer");
    finding.help("{}", kHelps.at(site.author == Author::user ? 0 : site.author == Author::triton ? 1 : 2));
    return;
  }
  switch (site.author) {
    case Author::triton:
      finding.help("{}", triton_bounds_help(bad.access.kind == AccessKind::read ? "load" : "store",
                                            site.lines.empty() ? "" : site.lines.front().statement));
      break;
    case Author::library:
      finding.help("check this call's sizes, leading dimensions, strides and data types against the buffer's shape");
      return;
    case Author::framework:
      finding.help("check the tensor's sizes and strides against its storage, and the range of any indices");
      return;
    case Author::user: finding.help("add a bounds check, and check the index, the stride and the element type");
  }
  if (bad.buffer.kind == MemoryKind::tensor && bad.furthest_end >= bad.buffer.end() + bad.buffer.size)
    finding.help(
        "if the kernel assumes a dense tensor, pass tensor.contiguous(): an expanded one has less storage than its "
        "shape says");
}

Finding out_of_bounds(const BadAccess& bad, const AccessSite& site) {
  if (auto finding = wrong_element_type(bad, site, Rule::access_out_of_bounds)) return *finding;
  Finding finding(Rule::access_out_of_bounds, "{} {} {} of {}", actor_text(site), verb_of(bad.access.kind),
                  side_text(bad), allocation_text(bad.buffer));
  add_access(finding, bad, site);
  finding.cause = (bad.access.kind == AccessKind::read ? "read " : "") + out_of_bounds_cause(site.kernel);
  if (bad.buffer_is_nearest) finding.note("no buffer holds that address; of the launch's buffers, this is the nearest");
  add_reach(finding, bad);
  add_bounds_help(finding, bad, site);
  return finding;
}

Finding other_buffer(const BadAccess& bad, const AccessSite& site) {
  if (auto finding = wrong_element_type(bad, site, Rule::access_other_buffer)) return *finding;
  Finding finding(Rule::access_other_buffer, "{} {} {} of {}, into another buffer", actor_text(site),
                  verb_of(bad.access.kind), side_text(bad), allocation_text(bad.buffer));
  add_access(finding, bad, site);
  finding.detail("landed", position_text(bad.access.address, *bad.other), bad.other->allocated_at);
  if (bad.buffer_is_nearest) {
    finding.note(
        "all of its stores land where no argument leads; the first buffer is the nearest argument, and is never used");
    return finding.help("check the index, and any entry of a table that it comes from, such as a -1 for none");
  }
  finding.note("the same instruction uses the first buffer, and no argument leads to the second");
  add_bounds_help(finding, bad, site);
  return finding;
}

Finding freed(const BadAccess& bad, const AccessSite& site) {
  Finding finding(Rule::access_freed, "{} {} freed memory, which was {}", actor_text(site), verb_of(bad.access.kind),
                  allocation_text(bad.buffer));
  add_access(finding, bad, site);
  if (bad.buffer_is_nearest)
    finding.note("no argument points there: either the pointer is kept in GPU memory, or an index is far out of range");
  if (bad.buffer.kind != MemoryKind::tensor) return finding.help("keep the buffer alive until after its last use");
  return finding.help("keep a reference to the tensor until the launch: data_ptr() does not keep it alive");
}

Finding unwritten(const BadAccess& bad, const AccessSite& site) {
  Finding finding(Rule::access_uninitialised, "{} {} uninitialised memory: nothing wrote to {} before it",
                  actor_text(site), bad.access.kind == AccessKind::read ? "read" : "atomically updated",
                  allocation_text(bad.buffer));
  add_access(finding, bad, site);
  if (bad.buffer.kind != MemoryKind::tensor)
    return finding.help("initialise the buffer first, such as with cudaMemset");
  return finding.help("initialise it first: make it with zeros(), not empty()");
}

Finding wild(const BadAccess& bad, const AccessSite& site) {
  constexpr uint64_t kNearNull = 1 << 20;
  const bool is_null = bad.access.address < kNearNull;
  Finding finding(Rule::access_out_of_bounds, "{} {} address {:#x}, {}", actor_text(site), verb_of(bad.access.kind),
                  bad.access.address,
                  is_null ? "through a pointer that is null or no address" : "far from all of its buffers");
  add_access(finding, bad, site);
  return finding.help(
      "{}", is_null
                ? "find where that pointer comes from: an allocation that failed, or memory that holds something else"
                : "an index or a pointer that the kernel loaded is garbage: check that all of its buffer was written");
}

}  // namespace

Finding explain_access(const BadAccess& bad, const AccessSite& site) {
  constexpr std::array kRules{out_of_bounds, freed, other_buffer, unwritten, wild};
  return kRules.at(static_cast<size_t>(bad.fault))(bad, site);
}

std::optional<Finding> check_tensor_map_span(uintptr_t address, uint64_t span, const Allocation& buffer) {
  const uint64_t room = buffer.end() - address;
  if (span <= room) return std::nullopt;
  Finding finding(Rule::access_tensor_map, "this TMA descriptor reaches {} past the end of {}",
                  counted(span - room, "byte"), allocation_text(buffer));
  finding.note("its extents and strides span {} from {}", bytes_text(span), position_text(address, buffer));
  finding.over_limit(span, room);
  add_history(finding, buffer);
  return finding.help("give the descriptor the buffer's real shape, strides and element type");
}

}  // namespace cudaguard
