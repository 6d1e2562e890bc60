/* Computes at load the nodes that depend on nothing but constants and known dims. */
#include "planning/rewrite/evaluate.h"
#include "planning/rewrite/rules.h"

/* The results are new constants, numbered from `first`. */
static xgr_status compute(xgr_rewriter* rewriter, const xgr_node* node, xgr_value_id first, xgr_error* error) {
  xgr_graph* graph = rewriter->emitter.graph;
  for (uint32_t i = 0; i < node->output_count; i++) {
    const xgr_array like = *xgr_graph_array(graph, node->outputs[i]);
    xgr_value_id unused = 0;
    void* data = NULL;
    XGR_TRY(xgr_graph_append_blank(graph, &like, &unused, &data, error));
  }
  xgr_call call;
  XGR_TRY(xgr_graph_call(graph, node, &rewriter->frame, &call, error));
  for (uint32_t i = 0; i < node->output_count; i++) {
    call.outputs[i]->data = xgr_graph_array(graph, first + i)->data;
  }
  const xgr_status status = xgr_evaluate(&call, xgr_graph_allocator(graph), error);
  for (uint32_t i = 0; i < node->output_count; i++) {
    call.outputs[i]->data = NULL;
  }
  for (uint32_t i = 0; i < node->input_count; i++) {
    if (call.inputs[i] != NULL) {
      xgr_report_constant(&rewriter->options->listener, call.inputs[i], true);
    }
  }
  return status;
}

bool xgr_fold_constants(xgr_rewriter* rewriter, const xgr_node* node) {
  xgr_emitter* emitter = &rewriter->emitter;
  xgr_call call;
  emitter->status = xgr_graph_call(emitter->graph, node, &rewriter->frame, &call, emitter->error);
  if (emitter->status != XGR_OK || !xgr_may_evaluate(emitter->graph, &call)) {
    return false;
  }
  xgr_value_id first = (xgr_value_id)emitter->graph->values.count;
  const xgr_array like = *call.outputs[0];
  xgr_error cause;
  const xgr_status status = xgr_is_alias(&call)
                                ? xgr_graph_append_alias(emitter->graph, &like, node->inputs[0], &first, &cause)
                                : compute(rewriter, node, first, &cause);
  if (status == XGR_INVALID_ARGUMENT) {
    return false; /* Such as an index out of range: it is the run that has to be refused, if one gets here. */
  }
  if (status != XGR_OK) {
    (void)xgr_emit_failure(emitter, status, "%s", cause.message);
  }
  for (uint32_t i = 0; i < node->output_count; i++) {
    xgr_replace(rewriter, node->outputs[i], first + i);
  }
  return true;
}
