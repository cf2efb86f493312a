#include <unistd.h>

#include "calls/launches.h"
#include "checks/tracking/tracking.h"
#include "gpu/driver.h"
#include "gpu/graph_layout.h"
#include "state/graphs.h"
#include "state/modules.h"
#include "state/unseen_work.h"

namespace cudaguard {

void Tracking::after(const CreateGraph& creation, Status status) {
  if (status.ok()) record_graph_created(*creation.graph, creation.original);
}

void Tracking::after(const AddNode& node, Status status) {
  if (!status.ok()) return;
  if (node.kernel)
    record_kernel_node(node.graph, work_of(kernel_of(node.kernel->function), *node.kernel, capture_history_stack()));
  if (node.child != nullptr) record_child_node(node.graph, *node.node, node.child);
  if (node.condition == nullptr) return;
  for (CUgraph body : std::span(node.condition->phGraph_out, node.condition->size)) record_body(node.graph, body);
}

void Tracking::after(const OpenChildGraph& request, Status status) {
  if (status.ok()) record_child_opened(request.node, *request.child);
}

void Tracking::after(const EditNode& /*node*/, Status status) {
  if (status.ok()) record_node_edit();
}

void Tracking::after(const SetNodeAttribute& change, Status status) {
  if (status.ok() && change.attribute == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE) record_node_edit();
}

void Tracking::after(const Instantiate& instantiation, Status status) {
  if (!status.ok()) return;
  record_instance(*instantiation.instance, instantiation.graph, current_context(), instantiation.is_update,
                  !instantiation.is_update && takes_markers(instantiation.graph));
}

void Tracking::before(const DestroyGraph& destruction) { record_graph_destroyed(destruction.graph_or_instance); }

void Tracking::after(const BeginCapture& begin, Status status) {
  if (status.ok() && begin.recaptured != nullptr) record_graph_created(begin.recaptured, nullptr);
  if (const auto id = status.ok() ? capture_of(begin.handle) : std::nullopt) {
    record_capture({*id, begin.handle, gettid(), begin.mode, capture_stack(), "", nullptr});
  }
}

void Tracking::after(const EndCapture& end, Status status) {
  if (!end.capture || end.capture->stream != end.handle || capture_of(end.handle)) return;
  record_capture_ended(end.capture->id, status.ok() && end.graph != nullptr ? *end.graph : nullptr);
}

void Tracking::after(const GraphicsCapture& capture, Status status) {
  if (!status.ok()) return;
  record_unseen_call("cuStreamBeginCaptureToCig");
  if (capture.begins) graphics_captures++;
  if (!capture.begins && graphics_captures != 0) graphics_captures--;
}

}  // namespace cudaguard
