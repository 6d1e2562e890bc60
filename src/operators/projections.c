/* projections: linears that share their input, such as those of the queries, keys and values. Each keeps its own packed
 * weights; they share the work of making the rows ready, and one parallel loop. */
#include "operators/fused.h"
#include "operators/tuned.h"

/* One of the linears, as a call of its own. It points into itself. */
typedef struct member {
  xgr_linear_params params;
  const xgr_array* inputs[XGR_BIAS + 1];
  xgr_call call;
} member;

static void view_member(const xgr_call* call, uint32_t index, member* out) {
  const xgr_projections_params* params = call->params;
  *out =
      (member){{params->input_major.values[index] != 0, params->activations.values[index]},
               {call->inputs[0], call->inputs[2 * index + XGR_WEIGHT], call->inputs[2 * index + XGR_BIAS]},
               {&xgr_op_fused_linear, &out->params, call->range, XGR_BIAS + 1, 1, out->inputs, call->outputs + index}};
}

static xgr_status infer(const xgr_call* call, xgr_error* error) {
  for (uint32_t i = 0; i < call->output_count; i++) {
    member each;
    view_member(call, i, &each);
    XGR_TRY(xgr_op_fused_linear.infer(&each.call, error));
  }
  return XGR_OK;
}

static uint64_t multiply_adds(const xgr_call* call) {
  uint64_t total = 0;
  for (uint32_t i = 0; i < call->output_count; i++) {
    member each;
    view_member(call, i, &each);
    total += xgr_product_multiply_adds(&each.call);
  }
  return total;
}

typedef struct packed_members {
  const xgr_kernel* kernel;
  const void* shared[XGR_MOST_PRODUCTS];
} packed_members;

static xgr_status set_up(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                         xgr_error* error) {
  packed_members* packed = xgr_region_allocate(context->region, 1, sizeof *packed);
  if (packed == NULL) {
    return xgr_out_of_memory(error);
  }
  for (uint32_t i = 0; i < call->output_count; i++) {
    member each;
    xgr_set_up_result own = {0};
    view_member(call, i, &each);
    packed->kernel = xgr_tuned_kernel_for(&each.call, context->cpu);
    XGR_TRY(packed->kernel->set_up(&each.call, context, &own, error));
    packed->shared[i] = own.shared;
    result->packed_inputs |= own.packed_inputs << 2 * i;
  }
  result->shared = packed;
  result->name = packed->kernel->name;
  return XGR_OK;
}

static const xgr_product_kernel* view_steps(const xgr_invocation* step, member* members, xgr_invocation* out_steps) {
  const packed_members* packed = step->shared;
  for (uint32_t i = 0; i < step->call.output_count; i++) {
    view_member(&step->call, i, &members[i]);
    out_steps[i] = *step;
    out_steps[i].call = members[i].call;
    out_steps[i].shared = packed->shared[i];
  }
  return packed->kernel->product;
}

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  member members[XGR_MOST_PRODUCTS];
  xgr_invocation steps[XGR_MOST_PRODUCTS];
  const xgr_product_kernel* kernel = view_steps(step, members, steps);
  step->scratch_size = kernel->scratch_size != NULL ? kernel->scratch_size(steps, step->call.output_count) : 0;
  return XGR_OK;
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  (void)error;
  member members[XGR_MOST_PRODUCTS];
  xgr_invocation steps[XGR_MOST_PRODUCTS];
  view_steps(step, members, steps)->multiply(steps, step->call.output_count);
  return XGR_OK;
}

static const xgr_kernel joined = {.name = "projections", .set_up = set_up, .reshape = reshape, .execute = execute};
static const xgr_field fields[] = {XGR_FIELD(xgr_projections_params, input_major, INTS),
                                   XGR_FIELD(xgr_projections_params, activations, INTS)};

const xgr_op xgr_op_projections = {
    .name = "projections",
    .min_inputs = 2,
    .max_inputs = 1 + 2 * XGR_MOST_PRODUCTS,
    XGR_PARAMS(xgr_projections_params, fields),
    .infer = infer,
    .multiply_adds = multiply_adds,
    .tuned = (const xgr_kernel* const[]){&joined, NULL},
};
