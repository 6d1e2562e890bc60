#include "flatbuffer/method/control.h"

#include <inttypes.h>

#include "flatbuffer/pte/fields.h"
#include "flatbuffer/pte/scopes.h"
#include "operators/control/control.h"

typedef struct chain {
  xgr_pte_slots* slots;
  xgr_error* error;
  xgr_fb_vector instructions;
  xgr_pte_instruction_decoder* decode;
  void* context;
  uint32_t* loop_ends;       /* For each instruction: 1 + the index of the last jump back to it, or 0. */
  uint32_t end_of_construct; /* What follows the cond, map or scan that was decoded last. */
  xgr_region scratch;
} chain;

typedef struct jump {
  bool is_jump;
  int64_t condition;
  int64_t target;
} jump;

static xgr_status walk(chain* c, uint32_t begin, uint32_t end);

/* Absent unless the instruction is of that kind. */
static xgr_fb_table body_if(const chain* c, uint32_t index, uint8_t kind) {
  const xgr_fb_table instruction = xgr_fb_table_at(c->instructions, index);
  return xgr_fb_u8(instruction, PTE_Instruction_instr_args_type) == kind
             ? xgr_fb_table_field(instruction, PTE_Instruction_instr_args)
             : (xgr_fb_table){.reader = instruction.reader};
}

static jump jump_at(const chain* c, uint32_t index) {
  const xgr_fb_table body = body_if(c, index, PTE_InstructionArguments_JumpFalseCall);
  return (jump){body.present, xgr_fb_i32(body, PTE_JumpFalseCall_cond_value_index),
                xgr_fb_i32(body, PTE_JumpFalseCall_destination_instruction)};
}

static xgr_status add_output(chain* c, xgr_value_id value) {
  return xgr_graph_add_output(c->slots->emitter.graph, value, c->error);
}

/* Adds the node, and gives its outputs to the slots of `targets`. */
static xgr_status emit_control(chain* c, const xgr_op* op, const xgr_control_params* params, xgr_value_id condition,
                               const xgr_pte_scope* scopes, const xgr_pte_bindings* targets) {
  const size_t most_inputs = 1 + scopes[0].captures.count + scopes[1].captures.count;
  xgr_value_id* inputs = xgr_region_allocate(&c->scratch, most_inputs + targets->count, sizeof *inputs);
  if (inputs == NULL) {
    return xgr_out_of_memory(c->error);
  }
  size_t count = 0;
  if (condition != XGR_NO_VALUE) {
    inputs[count++] = condition;
  }
  for (size_t k = 0; k < 2; k++) {
    for (size_t i = 0; i < scopes[k].captures.count; i++) {
      inputs[count++] = scopes[k].captures.items[i].value;
    }
  }
  xgr_value_id* outputs = inputs + most_inputs;
  if (targets->count > 0) {
    const xgr_node_spec spec = {
        .op = op, .params = params, .inputs = inputs, .input_count = count, .output_count = targets->count};
    xgr_graph* graph = c->slots->emitter.graph;
    XGR_TRY(xgr_graph_append_node(graph, &spec, outputs, c->error));
    graph->nodes.items[graph->nodes.count - 1].provenance.exported = op == &xgr_op_if ? "cond" : "map or scan";
  }
  for (size_t i = 0; i < targets->count; i++) {
    const uint32_t index = targets->items[i].index;
    XGR_TRY(index < c->slots->count ? xgr_pte_slot_receive(c->slots, index, outputs[i])
                                    : xgr_pte_update_state(c->slots, index, outputs[i]));
  }
  return XGR_OK;
}

/* A branch's results are the moves that it ends with. */
static xgr_status decode_branch(chain* c, xgr_pte_scope* scope, uint32_t begin, uint32_t end) {
  XGR_TRY(xgr_pte_scope_enter(c->slots, scope));
  XGR_TRY(walk(c, begin, end));
  uint32_t first_move = end;
  while (first_move > begin && body_if(c, first_move - 1, PTE_InstructionArguments_MoveCall).present &&
         first_move > c->end_of_construct) {
    first_move--;
  }
  for (uint32_t i = first_move; i < end; i++) {
    xgr_pte_binding result = {xgr_fb_u32(body_if(c, i, PTE_InstructionArguments_MoveCall), PTE_MoveCall_move_to),
                              XGR_NO_VALUE};
    XGR_TRY(xgr_pte_slot_read(c->slots, result.index, &result.value));
    XGR_TRY(add_output(c, result.value));
    if (!XGR_VECTOR_PUSH(c->scratch.allocator, &scope->results, result)) {
      return xgr_out_of_memory(c->error);
    }
  }
  for (size_t i = 0; i < scope->captures.count; i++) {
    const uint32_t index = scope->captures.items[i].index;
    if (index >= c->slots->count && !XGR_VECTOR_PUSH(c->scratch.allocator, &scope->states,
                                                     (xgr_pte_binding){index, c->slots->items[index].value})) {
      return xgr_out_of_memory(c->error);
    }
  }
  xgr_pte_scope_leave(c->slots);
  return XGR_OK;
}

/* Makes the states of one branch further results of both. The other gives them back as they were. */
static xgr_status pass_states_out(chain* c, xgr_pte_scope* scopes, size_t owner) {
  xgr_pte_scope* other = &scopes[!owner];
  for (size_t i = 0; i < scopes[owner].states.count; i++) {
    const xgr_pte_binding changed = scopes[owner].states.items[i];
    const xgr_pte_binding before = {changed.index, c->slots->items[changed.index].value};
    const xgr_array* array = xgr_graph_array(other->outer_graph, before.value);
    const xgr_port port = xgr_port_make(&array->shape, true);
    xgr_value_id unchanged = XGR_NO_VALUE;
    XGR_TRY(xgr_graph_append_input(other->graph, xgr_array_type(array), &port, &unchanged, c->error));
    XGR_TRY(xgr_graph_add_output(other->graph, unchanged, c->error));
    XGR_TRY(xgr_graph_add_output(scopes[owner].graph, changed.value, c->error));
    if (!XGR_VECTOR_PUSH(c->scratch.allocator, &other->captures, before) ||
        !XGR_VECTOR_PUSH(c->scratch.allocator, &scopes[0].results, changed)) {
      return xgr_out_of_memory(c->error);
    }
  }
  return XGR_OK;
}

static xgr_status decode_if(chain* c, uint32_t at, uint32_t* end, xgr_pte_scope* scopes) {
  const jump to_second = jump_at(c, at);
  const jump over_second =
      to_second.target > at + 1 && to_second.target <= *end ? jump_at(c, (uint32_t)to_second.target - 1) : (jump){0};
  const xgr_pte_slot* always = NULL;
  if (over_second.is_jump) {
    XGR_TRY(xgr_pte_slot_at(c->slots, over_second.condition, &always));
  }
  if (always == NULL || always->kind != PTE_KernelTypes_Bool || always->is_written ||
      xgr_fb_u8(always->table, PTE_Bool_bool_val) != 0 || over_second.target < to_second.target ||
      over_second.target > *end) {
    return xgr_fail(c->error, XGR_UNSUPPORTED, "it is a jump that is no part of a cond, a map or a scan");
  }
  *end = (uint32_t)over_second.target;
  xgr_value_id condition = XGR_NO_VALUE;
  XGR_TRY(xgr_pte_slot_read(c->slots, to_second.condition, &condition));
  XGR_TRY(decode_branch(c, &scopes[0], at + 1, (uint32_t)to_second.target - 1));
  XGR_TRY(decode_branch(c, &scopes[1], (uint32_t)to_second.target, *end));
  bool agree = scopes[0].results.count == scopes[1].results.count;
  for (size_t i = 0; agree && i < scopes[0].results.count; i++) {
    agree = scopes[0].results.items[i].index == scopes[1].results.items[i].index;
  }
  if (!agree) {
    return xgr_fail(c->error, XGR_INVALID_MODEL, "the two branches of a cond set different values");
  }
  XGR_TRY(pass_states_out(c, scopes, 0));
  XGR_TRY(pass_states_out(c, scopes, 1));
  return emit_control(c, &xgr_op_if, &(xgr_control_params){.bodies = {scopes[0].graph, scopes[1].graph}}, condition,
                      scopes, &scopes[0].results);
}

/* A number that the body computes must not be taken for the literal that it starts as. */
static xgr_status mark_variables(chain* c, uint32_t begin, uint32_t end) {
  for (uint32_t i = begin; i < end; i++) {
    const xgr_fb_vector arguments =
        xgr_fb_vector_field(body_if(c, i, PTE_InstructionArguments_KernelCall), PTE_KernelCall_args, sizeof(int32_t));
    const int64_t result = arguments.count > 0 ? xgr_fb_int_at(arguments, arguments.count - 1) : -1;
    if (result >= 0 && result < c->slots->count && xgr_pte_slot_is_number(&c->slots->items[result]) &&
        !c->slots->items[result].is_lost) {
      xgr_value_id value = XGR_NO_VALUE;
      XGR_TRY(xgr_pte_slot_read(c->slots, result, &value));
      XGR_TRY(xgr_pte_slot_write_scalar(c->slots, result, value));
    }
  }
  return XGR_OK;
}

/* Adds the body's outputs, and lists in `scope->results` the slots that the node's outputs go to. */
static xgr_status finish_body(chain* c, xgr_pte_scope* scope, int64_t condition, xgr_control_params* params) {
  const xgr_allocator allocator = c->scratch.allocator;
  xgr_value_id done = XGR_NO_VALUE;
  XGR_TRY(xgr_pte_slot_read(c->slots, condition, &done));
  XGR_TRY(add_output(c, done));
  uint32_t* carried = xgr_region_allocate(&scope->outer_graph->region, scope->captures.count, sizeof *carried);
  bool ok = carried != NULL;
  for (uint32_t i = 0; ok && i < scope->captures.count; i++) {
    const uint32_t index = scope->captures.items[i].index;
    if (c->slots->items[index].value != scope->graph->inputs.items[i].value) {
      carried[params->carried_count++] = i;
      ok = XGR_VECTOR_PUSH(allocator, &scope->results, (xgr_pte_binding){index, c->slots->items[index].value});
    }
  }
  for (size_t i = 0; ok && i < scope->rows.count; i++) {
    ok = XGR_VECTOR_PUSH(allocator, &scope->results, scope->rows.items[i]);
  }
  for (size_t i = 0; ok && i < scope->results.count; i++) {
    XGR_TRY(add_output(c, scope->results.items[i].value));
  }
  params->bodies[0] = scope->graph;
  params->carried_inputs = carried;
  return ok ? XGR_OK : xgr_out_of_memory(c->error);
}

static xgr_status decode_loop(chain* c, uint32_t at, uint32_t* end, xgr_pte_scope* scopes) {
  if (c->loop_ends[at] > *end) {
    return xgr_fail(c->error, XGR_UNSUPPORTED, "a jump leads back to it from outside its cond, map or scan");
  }
  *end = c->loop_ends[at];
  c->loop_ends[at] = 0;
  xgr_control_params params = {0};
  XGR_TRY(mark_variables(c, at, *end));
  XGR_TRY(xgr_pte_scope_enter(c->slots, &scopes[0]));
  XGR_TRY(walk(c, at, *end - 1));
  XGR_TRY(finish_body(c, &scopes[0], jump_at(c, *end - 1).condition, &params));
  xgr_pte_scope_leave(c->slots);
  return emit_control(c, &xgr_op_loop, &params, XGR_NO_VALUE, scopes, &scopes[0].results);
}

/* Decodes the instruction or the construct at `at`, which must lie before `*end`, and sets `*end` to what follows. */
static xgr_status decode_next(chain* c, uint32_t at, uint32_t* end) {
  if (c->loop_ends[at] == 0 && !jump_at(c, at).is_jump) {
    *end = at + 1;
    return c->decode(c->context, xgr_fb_table_at(c->instructions, at), c->error);
  }
  xgr_pte_scope* outer = c->slots->scope;
  xgr_pte_scope scopes[2] = {0};
  const xgr_status status = c->loop_ends[at] != 0 ? decode_loop(c, at, end, scopes) : decode_if(c, at, end, scopes);
  c->slots->scope = outer;
  c->end_of_construct = *end;
  xgr_pte_scope_free(c->slots, &scopes[0]);
  xgr_pte_scope_free(c->slots, &scopes[1]);
  return status;
}

static xgr_status walk(chain* c, uint32_t begin, uint32_t end) {
  for (uint32_t at = begin; at < end;) {
    uint32_t next = end;
    XGR_TRY_IN(decode_next(c, at, &next), c->error, "instruction %" PRIu32, at);
    at = next;
  }
  return XGR_OK;
}

xgr_status xgr_pte_walk_chain(xgr_pte_slots* slots, xgr_fb_vector instructions, xgr_pte_instruction_decoder* decode,
                              void* context) {
  chain c = {
      slots, slots->emitter.error, instructions, decode, context, NULL, 0, {.allocator = slots->latest.allocator}};
  c.loop_ends = xgr_region_allocate(&c.scratch, instructions.count, sizeof *c.loop_ends);
  if (c.loop_ends == NULL) {
    return xgr_out_of_memory(c.error);
  }
  for (uint32_t i = 0; i < instructions.count; i++) {
    const jump back = jump_at(&c, i);
    if (back.is_jump && back.target >= 0 && back.target <= i) {
      c.loop_ends[back.target] = i + 1;
    }
  }
  const xgr_status status = walk(&c, 0, instructions.count);
  xgr_region_free(&c.scratch);
  return status;
}
