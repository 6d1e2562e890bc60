/* Computes at load the nodes that depend on nothing but constants and known dims. */
#include "core/numbers.h"
#include "ir/kernel.h"
#include "ir/shapes.h"
#include "planning/rewrite/rules.h"

/* A result may be this many times its inputs (4-bit weights as float32), or else small. What is larger, such as a mask
 * made from two ranges, is computed by the first run instead, so a small file cannot make loading take much memory. */
enum { LARGEST_GROWTH = 8, ALWAYS_SMALL = 64 * 1024 };

/* Results feed further nodes, so a graph has an allowance too: in bytes read and written and in multiply-adds, this
 * many times its own constants, and a little more. */
enum { WORK_PER_BYTE = 128, WORK_ALWAYS_ALLOWED = 4 << 20 };

static bool spend(xgr_graph* graph, uint64_t work) {
  if (graph->folding_allowed == 0) {
    graph->folding_allowed = WORK_ALWAYS_ALLOWED;
    for (xgr_value_id id = 0; id < graph->values.count; id++) {
      const xgr_array* array = xgr_graph_array(graph, id);
      graph->folding_allowed += array->is_constant ? WORK_PER_BYTE * xgr_array_size(array) : 0;
    }
  }
  const bool is_allowed = work <= graph->folding_allowed - graph->folding_done;
  graph->folding_done += is_allowed ? work : 0;
  return is_allowed;
}

static bool is_foldable(xgr_graph* graph, const xgr_call* call) {
  size_t input_size = 0;
  size_t output_size = 0;
  if ((call->op->flags & (XGR_OP_OPAQUE | XGR_OP_HAS_EFFECT)) != 0) {
    return false;
  }
  for (uint32_t i = 0; i < call->input_count; i++) {
    const xgr_array* input = call->inputs[i];
    if (input != NULL &&
        !((call->op->flags & XGR_OP_SHAPE_ONLY) != 0 ? xgr_shape_is_known(&input->shape) : input->is_constant)) {
      return false;
    }
    input_size += input != NULL && input->is_constant ? xgr_array_size(input) : 0;
  }
  if (xgr_call_infer(call, NULL) != XGR_OK) {
    return false;
  }
  for (uint32_t i = 0; i < call->output_count; i++) {
    if (!xgr_shape_is_known(&call->outputs[i]->shape) ||
        xgr_array_is_quantized(call->outputs[i], XGR_QUANTIZED_PER_ROW)) {
      return false;
    }
    output_size += xgr_array_size(call->outputs[i]);
  }
  const size_t growth = call->op->view != NULL ? 1 : LARGEST_GROWTH;
  const uint64_t products = call->op->multiply_adds != NULL ? call->op->multiply_adds(call) : 0;
  return output_size <= xgr_max_size(ALWAYS_SMALL, growth * input_size) && products <= INT64_MAX &&
         spend(graph, input_size + output_size + products);
}

/* Whether the output is the input's bytes from their start, in their order. */
static bool is_alias(const xgr_call* call) {
  xgr_array view = *call->outputs[0];
  xgr_layout layout = {0};
  if (call->op->view == NULL || xgr_array_count(&view) == 0 ||
      xgr_array_count(&view) != xgr_array_count(call->inputs[0]) || !call->op->view(call, &layout)) {
    return false;
  }
  for (uint32_t i = 0; i < view.shape.rank; i++) {
    view.strides[i] = layout.strides[i];
  }
  return layout.offset == 0 && xgr_array_is_dense(&view);
}

static xgr_status evaluate(const xgr_call* call, xgr_allocator allocator, xgr_error* error) {
  const xgr_kernel* kernel = call->op->plain;
  const xgr_run_context context = {.allocator = allocator};
  xgr_invocation step = {.call = *call, .kernel = kernel, .context = &context};
  if (xgr_call_is_idle(call)) {
    return XGR_OK;
  }
  if (kernel->reshape != NULL) {
    XGR_TRY(kernel->reshape(&step, error));
  }
  xgr_block scratch = {0};
  if (!xgr_block_reserve(allocator, &scratch, step.scratch_size)) {
    return xgr_out_of_memory(error);
  }
  step.scratch = scratch.data;
  const xgr_status status = kernel->execute(&step, error);
  xgr_block_free(allocator, &scratch);
  return status;
}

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
  const xgr_status status = evaluate(&call, xgr_graph_allocator(graph), error);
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
  if (emitter->status != XGR_OK || !is_foldable(emitter->graph, &call)) {
    return false;
  }
  xgr_value_id first = (xgr_value_id)emitter->graph->values.count;
  const xgr_array like = *call.outputs[0];
  xgr_error cause;
  const xgr_status status = is_alias(&call)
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
