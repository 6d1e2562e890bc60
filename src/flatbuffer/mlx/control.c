/* MLX's If and Scan, whose chains become the bodies of `if` and `loop`. */
#include <stdlib.h>
#include <string.h>

#include "flatbuffer/mlx/mlx.h"
#include "operators/control/control.h"

static void destroy_graph(void* graph) { xgr_graph_destroy(graph); }

/* Zeroed, in the graph of the scope that `m` is in. NULL after a failure. */
static void* allocate(xgr_mlx* m, size_t count, size_t size) {
  void* items = m->emitter->status == XGR_OK ? xgr_region_allocate(&m->scope->graph->region, count, size) : NULL;
  if (items == NULL) {
    (void)xgr_emit_failure(m->emitter, XGR_OUT_OF_MEMORY, "out of memory");
  }
  return items;
}

/* The body must be freed with xgr_mlx_scope_free, also after a failure. */
static xgr_mlx_scope create_body(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  xgr_mlx_scope body = {.parent = m->scope, .values.allocator = xgr_graph_allocator(e->graph)};
  if (e->status == XGR_OK) {
    e->status = xgr_graph_create(&body.values.allocator, &body.graph, e->error);
  }
  if (e->status == XGR_OK && !xgr_region_defer(&e->graph->region, destroy_graph, body.graph)) {
    e->status = xgr_out_of_memory(e->error);
  }
  return body;
}

static void move_to(xgr_mlx* m, xgr_mlx_scope* scope) {
  m->scope = scope;
  m->emitter->graph = scope->graph;
}

static void add_output(xgr_emitter* e, xgr_value_id value) {
  if (e->status == XGR_OK) {
    e->status = xgr_graph_add_output(e->graph, value, e->error);
  }
}

/* Emits the node on what the bodies have captured, after `condition` if there is one. NULL after a failure. */
static xgr_value_id* emit_control(xgr_mlx* m, const xgr_control_params* params, xgr_value_id condition,
                                  const xgr_mlx_scope bodies[2], size_t output_count) {
  xgr_value_id* inputs = allocate(m, 1 + bodies[0].captured.count + bodies[1].captured.count, sizeof *inputs);
  xgr_value_id* outputs = allocate(m, output_count, sizeof *outputs);
  if (inputs == NULL || outputs == NULL || output_count == 0) {
    return NULL;
  }
  size_t count = condition != XGR_NO_VALUE;
  inputs[0] = condition;
  for (size_t b = 0; b < 2; b++) {
    for (size_t i = 0; i < bodies[b].captured.count; i++) {
      inputs[count++] = bodies[b].captured.items[i];
    }
  }
  xgr_emit_outputs(m->emitter,
                   &(xgr_node_spec){.op = condition != XGR_NO_VALUE ? &xgr_op_if : &xgr_op_loop,
                                    .params = params,
                                    .inputs = inputs,
                                    .input_count = count,
                                    .output_count = output_count},
                   outputs);
  return m->emitter->status == XGR_OK ? outputs : NULL;
}

/* Makes the slot an output of both branches, if they leave it one type and rank. Otherwise it held a temporary. */
static bool merge_slot(xgr_mlx* m, xgr_mlx_scope bodies[2], int64_t slot) {
  if (!xgr_mlx_is_assigned(&bodies[0], slot) || !xgr_mlx_is_assigned(&bodies[1], slot)) {
    return false;
  }
  xgr_value_id values[2];
  xgr_array arrays[2];
  for (size_t b = 0; b < 2; b++) {
    move_to(m, &bodies[b]);
    values[b] = xgr_mlx_read(m, slot);
    arrays[b] = xgr_emitted(m->emitter, values[b]);
  }
  /* Indices are int64 here where MLX has narrower ones, so integers may differ. */
  const bool are_integers = xgr_dtype_is_integer(arrays[0].dtype) && xgr_dtype_is_integer(arrays[1].dtype);
  const bool agree =
      arrays[0].shape.rank == arrays[1].shape.rank && (arrays[0].dtype == arrays[1].dtype || are_integers);
  for (size_t b = 0; agree && b < 2; b++) {
    move_to(m, &bodies[b]);
    add_output(m->emitter, xgr_emit_convert(m->emitter, values[b], xgr_mlx_promote(arrays[0].dtype, arrays[1].dtype)));
  }
  move_to(m, bodies[0].parent);
  return agree;
}

static int compare_slots(const void* a, const void* b) {
  return (*(const int64_t*)a > *(const int64_t*)b) - (*(const int64_t*)a < *(const int64_t*)b);
}

static void merge_branches(xgr_mlx* m, xgr_value_id condition, xgr_mlx_scope bodies[2]) {
  const size_t count = bodies[0].written.count + bodies[1].written.count;
  int64_t* slots = allocate(m, count, sizeof *slots);
  bool* is_merged = allocate(m, count, sizeof *is_merged);
  if (slots == NULL || is_merged == NULL) {
    return;
  }
  for (size_t i = 0; i < count; i++) {
    slots[i] =
        i < bodies[0].written.count ? bodies[0].written.items[i] : bodies[1].written.items[i - bodies[0].written.count];
  }
  qsort(slots, count, sizeof *slots, compare_slots);
  size_t merged = 0;
  for (size_t i = 0; i < count; i++) {
    is_merged[i] = (i + 1 == count || slots[i] != slots[i + 1]) && merge_slot(m, bodies, slots[i]);
    merged += is_merged[i];
  }
  const xgr_value_id* outputs =
      emit_control(m, &(xgr_control_params){.bodies = {bodies[0].graph, bodies[1].graph}}, condition, bodies, merged);
  for (size_t i = 0; i < count; i++) {
    xgr_mlx_assign(m, slots[i], is_merged[i] && outputs != NULL ? *outputs++ : XGR_NO_VALUE);
  }
}

xgr_value_id xgr_mlx_branch(xgr_mlx* m) {
  xgr_emitter* e = m->emitter;
  const xgr_size condition = xgr_mlx_size(m, "cond");
  const int64_t chains[] = {xgr_mlx_int(m, "then_chain_idx"), xgr_mlx_int(m, "else_chain_idx")};
  if (xgr_size_is_literal(condition)) {
    xgr_mlx_translate_chain(m, chains[condition.number == 0]);
    return XGR_NO_VALUE;
  }
  xgr_mlx_scope bodies[2];
  for (size_t b = 0; b < 2; b++) {
    bodies[b] = create_body(m);
    move_to(m, &bodies[b]);
    xgr_mlx_translate_chain(m, chains[b]);
    move_to(m, bodies[b].parent);
  }
  merge_branches(m, xgr_emit_convert(e, condition.value, XGR_BOOL), bodies);
  xgr_mlx_scope_free(&bodies[0]);
  xgr_mlx_scope_free(&bodies[1]);
  return XGR_NO_VALUE;
}

/* The body's first inputs are the turn's number and the carried slots, which `starts` has the first values of. */
static void translate_turn(xgr_mlx* m, const xgr_mlx_field* carry, const xgr_value_id* starts) {
  xgr_emitter* e = m->emitter;
  const xgr_mlx_field* originals = xgr_mlx_field_of(m, "originals");
  const xgr_mlx_field* outputs = xgr_mlx_field_of(m, "outputs");
  const int64_t axis = xgr_mlx_int(m, "scan_axis");
  const xgr_size turn = {0, xgr_mlx_capture(m, starts[0])};
  for (uint32_t i = 0; i < carry->count; i++) {
    xgr_mlx_assign(m, carry->items[i].number, xgr_mlx_capture(m, starts[1 + i]));
  }
  const xgr_value_id turns = xgr_emit_size(e, xgr_emit_dim(e, xgr_mlx_read(m, originals->items[0].number), axis));
  for (uint32_t i = 0; i < originals->count; i++) {
    const xgr_value_id whole = xgr_mlx_read(m, originals->items[i].number);
    xgr_mlx_assign(m, xgr_mlx_field_of(m, "sliced")->items[i].number, xgr_emit_element(e, whole, axis, turn));
  }
  xgr_mlx_translate_chain(m, xgr_mlx_int(m, "body_chain_idx"));
  const xgr_value_id next = xgr_emit_with_number(e, &xgr_op_add, turn.value, 1);
  add_output(e, xgr_emit(e, &xgr_op_greater_equal, NULL, next, turns));
  add_output(e, next);
  for (uint32_t i = 0; i < carry->count && e->status == XGR_OK; i++) {
    const xgr_dtype dtype = xgr_graph_array(m->scope->parent->graph, starts[1 + i])->dtype;
    add_output(e, xgr_emit_convert(e, xgr_mlx_read(m, carry->items[i].number), dtype));
  }
  for (uint32_t i = 0; i < outputs->count; i++) {
    add_output(e, xgr_mlx_read(m, outputs->items[i].number));
  }
}

static void mark_state(const xgr_mlx_program* program, const xgr_mlx_item* item, bool is_written, bool* marks) {
  const int64_t buffer = item->number - program->first_buffer;
  if (item->kind == XGR_MLX_TENSOR && buffer >= 0 && buffer < program->buffer_count) {
    marks[buffer] = is_written;
  }
}

static void mark_written_states(const xgr_mlx_program* program, int64_t chain, bool* marks) {
  for (uint32_t n = 0; n < program->chains[chain].count; n++) {
    const xgr_mlx_node* node = &program->chains[chain].nodes[n];
    for (const xgr_mlx_field* field = node->fields; field < node->fields + node->field_count; field++) {
      const bool writes = field->is_output || strcmp(field->name, "outputs") == 0;
      for (uint32_t i = 0; writes && i < field->count; i++) {
        mark_state(program, &field->items[i], true, marks);
      }
      if (strstr(field->name, "chain_idx") != NULL) {
        mark_written_states(program, field->items->number, marks);
      } else if (strcmp(field->name, "layer_id") == 0) {
        bool* halves = marks + program->buffer_count + 2 * (size_t)xgr_mlx_cache_of(program, node);
        halves[0] = halves[1] = true;
      }
    }
  }
}

/* The slots that the node names, and then the other states that its body writes. */
static xgr_mlx_field find_carried_slots(xgr_mlx* m) {
  const xgr_mlx_field* named = xgr_mlx_field_of(m, "carry");
  const uint32_t state_count = xgr_mlx_state_count(m->program);
  xgr_mlx_item* items = allocate(m, named->count + state_count, sizeof *items);
  bool* is_added = allocate(m, state_count, sizeof *is_added);
  xgr_mlx_field all = {.items = items};
  if (items == NULL || is_added == NULL) {
    return all;
  }
  mark_written_states(m->program, xgr_mlx_int(m, "body_chain_idx"), is_added);
  for (; all.count < named->count; all.count++) {
    items[all.count] = named->items[all.count];
    mark_state(m->program, &items[all.count], false, is_added);
  }
  for (uint32_t i = 0; i < state_count; i++) {
    if (is_added[i]) {
      items[all.count++].number = xgr_mlx_state_slot(m->program, i);
    }
  }
  return all;
}

xgr_value_id xgr_mlx_scan(xgr_mlx* m) {
  const xgr_mlx_field slots = find_carried_slots(m);
  const xgr_mlx_field* carry = &slots;
  const xgr_mlx_field* outputs = xgr_mlx_field_of(m, "outputs");
  const uint32_t original_count = xgr_mlx_field_of(m, "originals")->count;
  if (original_count == 0 || original_count != xgr_mlx_field_of(m, "sliced")->count) {
    return xgr_mlx_refuse(m, "it needs as many sliced tensors as originals, and at least one");
  }
  const uint32_t carried_count = 1 + carry->count;
  uint32_t* carried = allocate(m, carried_count, sizeof *carried);
  xgr_value_id* starts = allocate(m, carried_count, sizeof *starts);
  if (carried == NULL || starts == NULL) {
    return XGR_NO_VALUE;
  }
  for (uint32_t i = 0; i < carried_count; i++) {
    carried[i] = i;
    starts[i] = i == 0 ? xgr_emit_size(m->emitter, xgr_size_of(0)) : xgr_mlx_read(m, carry->items[i - 1].number);
  }
  xgr_mlx_scope bodies[2] = {create_body(m)};
  move_to(m, &bodies[0]);
  translate_turn(m, carry, starts);
  move_to(m, bodies[0].parent);
  const xgr_control_params params = {{bodies[0].graph, NULL}, carried_count, carried};
  const xgr_value_id* results = emit_control(m, &params, XGR_NO_VALUE, bodies, carried_count + outputs->count);
  for (size_t i = 0; i < bodies[0].written.count; i++) {
    xgr_mlx_assign(m, bodies[0].written.items[i], XGR_NO_VALUE);
  }
  for (uint32_t i = 0; results != NULL && i < carry->count; i++) {
    xgr_mlx_assign(m, carry->items[i].number, results[1 + i]);
  }
  for (uint32_t i = 0; results != NULL && i < outputs->count; i++) {
    xgr_mlx_assign(m, outputs->items[i].number,
                   xgr_emit_move_axis(m->emitter, results[carried_count + i], 0, xgr_mlx_int(m, "scan_axis")));
  }
  xgr_mlx_scope_free(&bodies[0]);
  return XGR_NO_VALUE;
}
