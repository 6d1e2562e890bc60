#include "flatbuffer/native/nodes.h"

#include <inttypes.h>

#include "core/numbers.h"
#include "flatbuffer/native/aliases.h"
#include "flatbuffer/native/call.h"
#include "flatbuffer/native/fields.h"
#include "flatbuffer/native/rounding.h"
#include "operators/control/control.h"

enum { LONGEST_SHOWN_NAME = 96 };

static xgr_status check_new(xgr_native_scope* scope, const xgr_native_value* value) {
  return value->value == XGR_NO_VALUE && !value->is_constant
             ? XGR_OK
             : xgr_fail(scope->emitter.error, XGR_INVALID_MODEL, "'%.*s' is defined twice", XGR_FB_TEXT(value->name));
}

/* Calls. */

static xgr_status finish_in_place(xgr_native_call* call) {
  xgr_native_scope* scope = call->scope;
  xgr_native_value* changed = xgr_native_tensor_argument(scope, call->node, 0);
  if (changed == NULL || call->results.count != 1) {
    return xgr_fail(scope->emitter.error, XGR_INVALID_MODEL, "it works in place, but not on one tensor");
  }
  XGR_TRY(check_new(scope, call->results.items[0]));
  XGR_TRY(xgr_native_write(scope, changed, call->values.items[call->first_result]));
  return xgr_native_rename(scope, call->results.items[0]->name, changed);
}

static xgr_status finish_call(xgr_native_call* call) {
  xgr_native_scope* scope = call->scope;
  if (call->target.is_in_place) {
    return finish_in_place(call);
  }
  for (uint32_t i = 0; i < call->first_result; i++) {
    xgr_native_value* changed =
        call->records.items[i].is_changed ? xgr_native_tensor_argument(scope, call->node, i) : NULL;
    XGR_TRY(changed != NULL ? xgr_native_write(scope, changed, call->values.items[i]) : XGR_OK);
  }
  for (size_t i = 0; i < call->results.count; i++) {
    XGR_TRY(check_new(scope, call->results.items[i]));
    XGR_TRY(xgr_native_assign(scope, call->results.items[i], call->values.items[call->first_result + i]));
  }
  xgr_native_note_rounding(scope, call->node, call->target.row->name, call->results.items, call->results.count);
  return call->results.count == 1 ? xgr_native_note_view(scope, call->node, call->results.items[0]) : XGR_OK;
}

static xgr_status decode_call(xgr_native_scope* scope, xgr_fb_table node) {
  xgr_native_call call = {.scope = scope, .node = node};
  xgr_status status = xgr_native_call_translate(&call);
  status = status == XGR_OK ? finish_call(&call) : status;
  xgr_native_call_free(&call);
  return status;
}

/* cond(predicate, branch, branch, operands) */

enum { PREDICATE, FIRST_BRANCH, OPERANDS = 3 };

typedef struct choice {
  xgr_native_scope* outer;
  xgr_fb_vector operands;
  xgr_value_id* inputs; /* Of the node. */
  size_t input_count;
} choice;

/* A constant is made afresh in the branch, so that it can be packed. */
static xgr_status pass_operand(choice* c, xgr_native_scope* branch, xgr_fb_string outer_name, xgr_fb_string name) {
  xgr_native_value* given = NULL;
  xgr_native_value* taken = NULL;
  XGR_TRY(xgr_native_find(c->outer, outer_name, &given));
  XGR_TRY(xgr_native_declare(branch, name, &taken));
  XGR_TRY(check_new(branch, taken));
  if (given->is_constant) {
    taken->is_constant = true;
    taken->key = given->key;
    taken->meta = given->meta;
    return XGR_OK;
  }
  c->inputs[c->input_count++] = given->value;
  const xgr_array like = xgr_emitted(&c->outer->emitter, given->value);
  const xgr_port port = xgr_port_make(&like.shape, true);
  xgr_value_id input = XGR_NO_VALUE;
  XGR_TRY(xgr_graph_append_input(branch->emitter.graph, xgr_array_type(&like), &port, &input, branch->emitter.error));
  return xgr_native_assign(branch, taken, input);
}

static xgr_status walk_branch(choice* c, xgr_native_scope* branch) {
  xgr_error* error = branch->emitter.error;
  const xgr_fb_vector names = xgr_fb_vector_field(branch->graph, NPTG_Graph_inputs, XGR_FB_REFERENCE);
  XGR_TRY(xgr_native_scope_init(branch));
  if (names.count != c->operands.count) {
    return xgr_fail(error, XGR_INVALID_MODEL, "it takes %" PRIu32 " operands, but is given %" PRIu32, names.count,
                    c->operands.count);
  }
  for (uint32_t i = 0; i < names.count; i++) {
    XGR_TRY(pass_operand(c, branch, xgr_fb_string_at(c->operands, i), xgr_fb_string_at(names, i)));
  }
  xgr_fb_table results;
  XGR_TRY(xgr_native_walk(branch, &results));
  for (uint32_t i = 0; i < xgr_fb_vector_field(results, NPTG_Node_inputs, XGR_FB_REFERENCE).count; i++) {
    xgr_value_id result = XGR_NO_VALUE;
    XGR_TRY(xgr_native_read_argument(branch, xgr_native_argument_at(results, i), &result));
    XGR_TRY(xgr_graph_add_output(branch->emitter.graph, result, error));
  }
  return XGR_OK;
}

static void destroy_graph(void* graph) { xgr_graph_destroy(graph); }

static xgr_status decode_branch(choice* c, xgr_native_argument argument, xgr_graph** out_body) {
  const xgr_native_scope* outer = c->outer;
  xgr_error* error = outer->emitter.error;
  if (argument.kind != NPTG_ArgumentValue_GraphArg) {
    return xgr_fail(error, XGR_INVALID_MODEL, "it is not a graph");
  }
  if (outer->depth == XGR_MAX_NESTING) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "control flow is nested deeper than the limit of %u", XGR_MAX_NESTING);
  }
  XGR_TRY(xgr_graph_create(&outer->region.allocator, out_body, error));
  if (!xgr_region_defer(&outer->emitter.graph->region, destroy_graph, *out_body)) {
    return xgr_out_of_memory(error);
  }
  xgr_native_scope branch = {.emitter = {*out_body, error, XGR_OK},
                             .data = outer->data,
                             .graph = xgr_fb_table_field(argument.table, NPTG_GraphArg_graph),
                             .depth = outer->depth + 1,
                             .items_read = outer->items_read};
  const xgr_status status = walk_branch(c, &branch);
  xgr_native_scope_free(&branch);
  return status;
}

static xgr_status decode_cond(xgr_native_scope* scope, xgr_fb_table node) {
  xgr_error* error = scope->emitter.error;
  const xgr_native_argument operands = xgr_native_argument_at(node, OPERANDS);
  const xgr_fb_vector names = xgr_fb_vector_field(node, NPTG_Node_outputs, XGR_FB_REFERENCE);
  if (operands.kind != NPTG_ArgumentValue_TensorListArg || names.count == 0) {
    return xgr_fail(error, XGR_UNSUPPORTED, "its operands are not a list of tensors, or it has no result");
  }
  choice c = {scope, xgr_fb_vector_field(operands.table, NPTG_TensorListArg_names, XGR_FB_REFERENCE), NULL, 1};
  const size_t most_inputs = 1 + 2 * (size_t)c.operands.count;
  XGR_TRY(xgr_native_count_items(scope, most_inputs + names.count));
  if ((c.inputs = xgr_region_allocate(&scope->region, most_inputs + names.count, sizeof *c.inputs)) == NULL) {
    return xgr_out_of_memory(error);
  }
  XGR_TRY(xgr_native_read_argument(scope, xgr_native_argument_at(node, PREDICATE), &c.inputs[0]));
  xgr_control_params params = {0};
  for (uint32_t k = 0; k < 2; k++) {
    XGR_TRY_IN(decode_branch(&c, xgr_native_argument_at(node, FIRST_BRANCH + k), &params.bodies[k]), error,
               "branch %" PRIu32, k);
  }
  xgr_value_id* outputs = c.inputs + most_inputs;
  const xgr_node_spec spec = {.op = &xgr_op_if,
                              .params = &params,
                              .inputs = c.inputs,
                              .input_count = c.input_count,
                              .output_count = names.count};
  XGR_TRY(xgr_graph_append_node(scope->emitter.graph, &spec, outputs, error));
  for (uint32_t i = 0; i < names.count; i++) {
    xgr_native_value* result = NULL;
    XGR_TRY(xgr_native_declare(scope, xgr_fb_string_field(xgr_fb_table_at(names, i), NPTG_Output_name), &result));
    XGR_TRY(check_new(scope, result));
    XGR_TRY(xgr_native_assign(scope, result, outputs[i]));
  }
  return XGR_OK;
}

static xgr_status decode_node(xgr_native_scope* scope, xgr_fb_table node) {
  xgr_graph* graph = scope->emitter.graph;
  xgr_error* error = scope->emitter.error;
  const xgr_fb_string name = xgr_fb_string_field(node, NPTG_Node_name);
  const xgr_fb_string target = xgr_fb_string_field(node, NPTG_Node_target);
  graph->provenance.exported =
      xgr_region_copy_string(&graph->region, name.text, xgr_min_size(name.size, LONGEST_SHOWN_NAME));
  if (graph->provenance.exported == NULL) {
    return xgr_out_of_memory(error);
  }
  const xgr_status status =
      xgr_fb_string_is(target, XGR_NATIVE_COND) ? decode_cond(scope, node) : decode_call(scope, node);
  graph->provenance.exported = NULL;
  XGR_TRY_IN(status, error, "node %.*s (%.*s)", XGR_FB_TEXT(name), XGR_FB_TEXT(target));
  return XGR_OK;
}

xgr_status xgr_native_walk(xgr_native_scope* scope, xgr_fb_table* out_results) {
  const xgr_fb_vector nodes = xgr_fb_vector_field(scope->graph, NPTG_Graph_nodes, XGR_FB_REFERENCE);
  XGR_TRY(xgr_native_count_items(scope, nodes.count));
  for (uint32_t i = 0; i < nodes.count; i++) {
    const xgr_fb_table node = xgr_fb_table_at(nodes, i);
    const uint8_t kind = xgr_fb_u8(node, NPTG_Node_op_kind);
    if (kind == NPTG_OpKind_OUTPUT) {
      *out_results = node;
      return xgr_native_count_items(scope, xgr_fb_vector_field(node, NPTG_Node_inputs, XGR_FB_REFERENCE).count);
    }
    if (kind > NPTG_OpKind_OUTPUT) {
      return xgr_fail(scope->emitter.error, XGR_UNSUPPORTED, "node %" PRIu32 " is of the unknown kind %u", i, kind);
    }
    XGR_TRY(kind == NPTG_OpKind_CALL_FUNCTION ? decode_node(scope, node) : XGR_OK);
  }
  return xgr_fail(scope->emitter.error, XGR_INVALID_MODEL, "the graph has no output node");
}
