#include "planning/partitioner.h"

#include <string.h>

#include "operators/xnnpack.h"

typedef struct partitioner {
  xgr_plan* plan;
  const xgr_plan_options* options;
  xgr_load_context load;
  xgr_call_frame frame;
  xgr_error* error;
  size_t* readers_left; /* Of each of the graph's blocks, less those that have packed it. */
} partitioner;

static xgr_status do_nothing(xgr_invocation* step, xgr_error* error) {
  (void)step;
  (void)error;
  return XGR_OK;
}

const xgr_kernel xgr_absorbed_kernel = {.name = "absorbed", .runner = XGR_RUNNER_XNNPACK, .execute = do_nothing};

/* Gives the step to `kernel`, or else leaves it without one and says why in `*out_refusal`. */
static xgr_status offer(partitioner* p, const xgr_call* call, const xgr_kernel* kernel, xgr_step* step,
                        const char** out_refusal) {
  *out_refusal = kernel->declines != NULL ? kernel->declines(call, p->options->cpu) : NULL;
  if (*out_refusal != NULL) {
    return XGR_OK;
  }
  xgr_set_up_result result = {0};
  xgr_error cause;
  const xgr_status status = kernel->set_up != NULL ? kernel->set_up(call, &p->load, &result, &cause) : XGR_OK;
  if (status == XGR_UNSUPPORTED) {
    *out_refusal = xgr_region_copy_string(&p->plan->region, cause.message, strlen(cause.message));
    return *out_refusal != NULL ? XGR_OK : xgr_out_of_memory(p->error);
  }
  if (status != XGR_OK) {
    return xgr_fail(p->error, status, "%s", cause.message);
  }
  step->kernel = kernel;
  step->kernel_name = result.name != NULL ? result.name : kernel->name;
  step->shared = result.shared;
  step->packed_inputs = result.packed_inputs;
  for (uint32_t i = 0; i < call->input_count; i++) {
    if (xgr_input_in_mask(result.packed_inputs, i)) {
      xgr_report_constant(&p->options->listener, call->inputs[i], true); /* At once, to keep the peak low. */
    }
  }
  return XGR_OK;
}

static xgr_status offer_to_tuned(partitioner* p, const xgr_call* call, xgr_step* step) {
  const char* unused = NULL;
  const xgr_kernel* kernel = xgr_tuned_kernel_for(call, p->options->cpu);
  return kernel != NULL ? offer(p, call, kernel, step, &unused) : XGR_OK;
}

/* XNNPACK keeps rows that it quantises to itself, so its step reads the numbers that they were converted from. */
static xgr_status add_convert_source(partitioner* p, xgr_step* step, xgr_value_id source) {
  xgr_value_id* inputs = xgr_region_allocate(&p->plan->region, step->input_count + 1, sizeof *inputs);
  if (inputs == NULL) {
    return xgr_out_of_memory(p->error);
  }
  memcpy(inputs, step->inputs, step->input_count * sizeof *inputs);
  inputs[step->input_count++] = source;
  step->inputs = inputs;
  return XGR_OK;
}

static xgr_status offer_to_xnnpack(partitioner* p, const xgr_call* call, xgr_step* step, const char** out_refusal) {
  const xgr_graph* graph = p->plan->graph;
  const xgr_kernel* kernel = xgr_xnn_kernel(call->op);
  if (kernel == NULL || (p->options->keeps_in_tree != NULL &&
                         p->options->keeps_in_tree(p->options->context, (size_t)(step - p->plan->steps)))) {
    *out_refusal = kernel == NULL ? "XNNPACK has no such operator" : "kept away from XNNPACK";
    return XGR_OK;
  }
  xgr_value_id source = XGR_NO_VALUE;
  if (xgr_array_is_quantized(call->inputs[0], XGR_QUANTIZED_PER_ROW)) {
    source = xgr_graph_producer(graph, step->inputs[0])->inputs[0];
    p->frame.operands.items[call->input_count] = &graph->values.items[source].array;
  }
  XGR_TRY(offer(p, call, kernel, step, out_refusal));
  return step->kernel != NULL && source != XGR_NO_VALUE ? add_convert_source(p, step, source) : XGR_OK;
}

static xgr_status choose_kernel(partitioner* p, xgr_step* step) {
  xgr_call call;
  XGR_TRY(xgr_graph_call(p->plan->graph, step->node, &p->frame, &call, p->error));
  if (p->options->prefer_in_tree_kernel) {
    step->reason = "the in-tree kernel is the faster";
    XGR_TRY(offer_to_tuned(p, &call, step));
  }
  if (step->kernel == NULL) {
    XGR_TRY(offer_to_xnnpack(p, &call, step, &step->reason));
  }
  if (step->reason == NULL) {
    step->reason = p->options->prefer_in_tree_kernel ? "no in-tree kernel is faster" : "prefer_in_tree_kernel is false";
  }
  if (step->kernel == NULL && !p->options->prefer_in_tree_kernel) {
    XGR_TRY(offer_to_tuned(p, &call, step));
  }
  const char* refusal = "no kernel takes it";
  if (step->kernel == NULL && call.op->plain != NULL) {
    XGR_TRY(offer(p, &call, call.op->plain, step, &refusal));
  }
  if (step->kernel != NULL && step->kernel->runner == XGR_RUNNER_DELEGATE) {
    step->reason = "use_graph_runtime is false";
  }
  return step->kernel != NULL ? XGR_OK : xgr_fail(p->error, XGR_UNSUPPORTED, "%s", refusal);
}

static xgr_status absorb_converts(xgr_plan* plan, xgr_error* error) {
  const xgr_graph* graph = plan->graph;
  bool* is_read = xgr_allocate(xgr_graph_allocator(graph), graph->values.count, sizeof *is_read);
  if (is_read == NULL) {
    return xgr_out_of_memory(error);
  }
  for (uint32_t s = plan->step_count; s-- > 0;) {
    xgr_step* step = &plan->steps[s];
    for (uint32_t i = 0; i < step->input_count; i++) {
      if (xgr_step_reads(step, i)) {
        is_read[step->inputs[i]] = true;
      }
    }
    const xgr_value_id output = step->node->outputs[0];
    if (!is_read[output] && xgr_array_is_quantized(xgr_graph_array(graph, output), XGR_QUANTIZED_PER_ROW)) {
      step->kernel = &xgr_absorbed_kernel;
      step->kernel_name = xgr_absorbed_kernel.name;
      step->reason = "each reader quantises the rows itself";
    }
  }
  xgr_free(xgr_graph_allocator(graph), is_read);
  return XGR_OK;
}

/* NULL unless the value is a constant that the graph owns. */
static size_t* readers_of(const partitioner* p, xgr_value_id id) {
  const xgr_value* value = id != XGR_NO_VALUE ? &p->plan->graph->values.items[id] : NULL;
  return value != NULL && xgr_value_is_owned_constant(value) ? &p->readers_left[value->source] : NULL;
}

static void count_reader(const partitioner* p, xgr_value_id id) {
  size_t* count = readers_of(p, id);
  if (count != NULL) {
    ++*count;
  }
}

static void count_readers(const partitioner* p) {
  const xgr_graph* graph = p->plan->graph;
  for (size_t n = 0; n < graph->nodes.count; n++) {
    for (uint32_t i = 0; i < graph->nodes.items[n].input_count; i++) {
      count_reader(p, graph->nodes.items[n].inputs[i]);
    }
  }
  for (size_t i = 0; i < xgr_graph_result_count(graph); i++) {
    count_reader(p, *xgr_graph_result(graph, i));
  }
}

/* Weights that a rewrite has computed go as soon as they are packed, so that they do not exist twice. */
static void free_spent_inputs(const partitioner* p, const xgr_step* step) {
  for (uint32_t i = 0; i < step->node->input_count; i++) {
    size_t* count = xgr_input_in_mask(step->packed_inputs, i) ? readers_of(p, step->inputs[i]) : NULL;
    if (count != NULL && --*count == 0) {
      xgr_block_discard(p->plan->region.allocator, &p->plan->graph->blocks.items[count - p->readers_left]);
    }
  }
}

static xgr_status choose_kernels(partitioner* p) {
  xgr_plan* plan = p->plan;
  count_readers(p);
  for (uint32_t s = 0; s < plan->step_count; s++) {
    const xgr_node* node = &plan->graph->nodes.items[s];
    plan->steps[s] = (xgr_step){.node = node, .input_count = node->input_count, .inputs = node->inputs};
    XGR_TRY_IN(choose_kernel(p, &plan->steps[s]), p->error, "%s", node->op->name);
    free_spent_inputs(p, &plan->steps[s]);
  }
  return XGR_OK;
}

xgr_status xgr_partition(xgr_plan* plan, const xgr_plan_options* options, xgr_error* error) {
  plan->step_count = (uint32_t)plan->graph->nodes.count;
  plan->steps = xgr_region_allocate(&plan->region, plan->step_count, sizeof *plan->steps);
  if (plan->steps == NULL) {
    return xgr_out_of_memory(error);
  }
  partitioner p = {plan,
                   options,
                   {&plan->region, options->weights, options->cpu, options->listener},
                   {.allocator = plan->region.allocator},
                   error,
                   xgr_allocate(plan->region.allocator, plan->graph->blocks.count, sizeof(size_t))};
  const xgr_status status = p.readers_left != NULL ? choose_kernels(&p) : xgr_out_of_memory(error);
  xgr_free(plan->region.allocator, p.readers_left);
  xgr_call_frame_free(&p.frame);
  XGR_TRY(status);
  XGR_TRY(absorb_converts(plan, error));
  for (uint32_t s = 1; s < plan->step_count; s++) {
    xgr_step* step = &plan->steps[s];
    step->partition = step[-1].partition + (xgr_step_runner(step) != xgr_step_runner(step - 1));
  }
  return XGR_OK;
}
