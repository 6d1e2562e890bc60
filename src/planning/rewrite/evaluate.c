#include "planning/rewrite/evaluate.h"

#include "core/numbers.h"
#include "ir/kernel.h"
#include "ir/shapes.h"

/* Of an expression, in which a node counts each time that it is read. */
enum { MOST_NODES = 48, MOST_OPERANDS = 8 };

/* A result may be this many times its inputs (a 4-bit filter as float32), or else small. What is larger, such as a mask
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

bool xgr_may_evaluate(xgr_graph* graph, const xgr_call* call) {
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

bool xgr_is_alias(const xgr_call* call) {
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

xgr_status xgr_evaluate(const xgr_call* call, xgr_allocator allocator, xgr_error* error) {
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

static bool describe(const xgr_graph* graph, xgr_value_id value, size_t* nodes_left, xgr_digest* key) {
  const xgr_array* array = xgr_graph_array(graph, value);
  const xgr_node* node = xgr_graph_producer(graph, value);
  xgr_type_describe(xgr_array_type(array), key);
  xgr_digest_add(key, array->shape.dims, array->shape.rank * sizeof array->shape.dims[0]);
  if (array->is_constant) {
    const bool is_number = xgr_array_count(array) == 1;
    xgr_digest_add(key, is_number ? array->data : &array->data, is_number ? xgr_array_size(array) : sizeof array->data);
    return true;
  }
  if (node == NULL || *nodes_left == 0 || node->output_count > 1 || node->input_count > MOST_OPERANDS ||
      (node->op->flags & (XGR_OP_OPAQUE | XGR_OP_HAS_EFFECT)) != 0 || !xgr_shape_is_known(&array->shape)) {
    return false;
  }
  --*nodes_left;
  const xgr_call call = xgr_node_call(node, NULL, NULL);
  xgr_call_describe(&call, key);
  bool is_constant = true;
  for (uint32_t i = 0; is_constant && i < node->input_count; i++) {
    is_constant = node->inputs[i] != XGR_NO_VALUE && describe(graph, node->inputs[i], nodes_left, key);
  }
  return is_constant;
}

bool xgr_describe_constant_expression(const xgr_graph* graph, xgr_value_id value, xgr_digest* key) {
  size_t nodes_left = MOST_NODES;
  return describe(graph, value, &nodes_left, key);
}

/* An alias takes over the block of its input. */
static bool evaluate_node(xgr_emitter* emitter, const xgr_node* node, xgr_temporary* operands, xgr_temporary* out) {
  const xgr_allocator allocator = xgr_graph_allocator(emitter->graph);
  xgr_array* inputs[MOST_OPERANDS];
  xgr_array* outputs[] = {&out->array};
  for (uint32_t i = 0; i < node->input_count; i++) {
    inputs[i] = &operands[i].array;
  }
  const xgr_call call = xgr_node_call(node, inputs, outputs);
  if (!xgr_may_evaluate(emitter->graph, &call)) {
    return false;
  }
  if (node->input_count > 0 && xgr_is_alias(&call)) {
    out->array.data = operands->array.data;
    out->block = operands->block;
    operands->block = (xgr_block){0};
    return true;
  }
  const bool has_room = xgr_block_reserve(allocator, &out->block, xgr_array_size(&out->array));
  out->array.data = out->block.data;
  const xgr_status status = has_room ? xgr_evaluate(&call, allocator, NULL) : XGR_OUT_OF_MEMORY;
  if (status == XGR_OUT_OF_MEMORY) {
    emitter->status = xgr_out_of_memory(emitter->error);
  }
  return status == XGR_OK;
}

bool xgr_evaluate_expression(xgr_rewriter* rewriter, xgr_value_id value, xgr_temporary* out) {
  *out = (xgr_temporary){.array = *xgr_rewriter_array(rewriter, value)};
  xgr_node node;
  if (!xgr_made_by(rewriter, value, NULL, &node)) {
    return true;
  }
  xgr_temporary operands[MOST_OPERANDS];
  uint32_t count = 0;
  bool is_done = true;
  for (; is_done && count < node.input_count; count++) {
    is_done = xgr_evaluate_expression(rewriter, node.inputs[count], &operands[count]);
  }
  is_done = is_done && evaluate_node(&rewriter->emitter, &node, operands, out);
  out->array.is_constant = true;
  while (count-- > 0) {
    xgr_block_discard(xgr_graph_allocator(rewriter->emitter.graph), &operands[count].block);
  }
  return is_done;
}

void xgr_report_expression(const xgr_rewriter* rewriter, xgr_value_id value) {
  xgr_node node;
  if (!xgr_made_by(rewriter, value, NULL, &node)) {
    xgr_report_constant(&rewriter->options->listener, xgr_rewriter_array(rewriter, value), true);
    return;
  }
  for (uint32_t i = 0; i < node.input_count; i++) {
    xgr_report_expression(rewriter, node.inputs[i]);
  }
}
