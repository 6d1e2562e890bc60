#include "flatbuffer/pte/scopes.h"

#include <string.h>

static void destroy_graph(void* graph) { xgr_graph_destroy(graph); }

xgr_status xgr_pte_scope_enter(xgr_pte_slots* slots, xgr_pte_scope* scope) {
  xgr_emitter* emitter = &slots->emitter;
  *scope = (xgr_pte_scope){.outer = slots->scope, .outer_graph = emitter->graph, .depth = xgr_pte_depth(slots) + 1};
  if (scope->depth > XGR_MAX_NESTING) {
    return xgr_fail(emitter->error, XGR_LIMIT_EXCEEDED, "control flow is nested deeper than the limit of %u",
                    XGR_MAX_NESTING);
  }
  XGR_TRY(xgr_graph_create(&emitter->graph->region.allocator, &scope->graph, emitter->error));
  if (!xgr_region_defer(&emitter->graph->region, destroy_graph, scope->graph)) {
    return xgr_out_of_memory(emitter->error);
  }
  slots->scope = scope;
  emitter->graph = scope->graph;
  return XGR_OK;
}

uint32_t xgr_pte_depth(const xgr_pte_slots* slots) { return slots->scope != NULL ? slots->scope->depth : 0; }

void xgr_pte_scope_leave(xgr_pte_slots* slots) {
  const xgr_pte_scope* scope = slots->scope;
  for (size_t i = 0; i < scope->saved.count; i++) {
    xgr_pte_slot* slot = &slots->items[scope->saved.items[i].index];
    const bool is_lost = slot->is_written && scope->saved.items[i].slot.value == XGR_NO_VALUE;
    *slot = scope->saved.items[i].slot;
    slot->is_lost |= is_lost;
  }
  slots->emitter.graph = scope->outer_graph;
  slots->scope = scope->outer;
}

void xgr_pte_scope_free(const xgr_pte_slots* slots, xgr_pte_scope* scope) {
  const xgr_allocator allocator = slots->latest.allocator;
  xgr_free(allocator, scope->saved.items);
  xgr_free(allocator, scope->captures.items);
  xgr_free(allocator, scope->results.items);
  xgr_free(allocator, scope->rows.items);
  xgr_free(allocator, scope->states.items);
}

static xgr_status assign_in(xgr_pte_slots* slots, xgr_pte_scope* scope, uint32_t index, xgr_pte_slot contents) {
  xgr_pte_slot* slot = &slots->items[index];
  contents.depth = scope != NULL ? scope->depth : 0;
  if (slot->depth < contents.depth &&
      !XGR_VECTOR_PUSH(slots->latest.allocator, &scope->saved, (xgr_pte_saved_slot){index, *slot})) {
    return xgr_out_of_memory(slots->emitter.error);
  }
  *slot = contents;
  return XGR_OK;
}

xgr_status xgr_pte_slot_assign(xgr_pte_slots* slots, uint32_t index, xgr_pte_slot contents) {
  return assign_in(slots, slots->scope, index, contents);
}

static xgr_status capture_in(xgr_pte_slots* slots, xgr_pte_scope* scope, uint32_t index) {
  if (scope == NULL || slots->items[index].depth == scope->depth) {
    return XGR_OK;
  }
  XGR_TRY(capture_in(slots, scope->outer, index));
  xgr_pte_slot inner = slots->items[index];
  if (!XGR_VECTOR_PUSH(slots->latest.allocator, &scope->captures, (xgr_pte_binding){index, inner.value})) {
    return xgr_out_of_memory(slots->emitter.error);
  }
  const xgr_array* outer = xgr_graph_array(scope->outer_graph, inner.value);
  const xgr_port port = xgr_port_make(&outer->shape, true);
  XGR_TRY(xgr_graph_append_input(scope->graph, xgr_array_type(outer), &port, &inner.value, slots->emitter.error));
  return assign_in(slots, scope, index, inner);
}

xgr_status xgr_pte_slot_capture(xgr_pte_slots* slots, uint32_t index) { return capture_in(slots, slots->scope, index); }

static bool make_room(xgr_pte_slots* slots, uint32_t count) {
  if (count <= slots->capacity) {
    return true;
  }
  xgr_pte_slot* items = xgr_allocate(slots->latest.allocator, 2 * (size_t)count, sizeof *items);
  if (items != NULL) {
    memcpy(items, slots->items, slots->capacity * sizeof *items);
    xgr_free(slots->latest.allocator, slots->items);
    slots->items = items;
    slots->capacity = 2 * count;
  }
  return items != NULL;
}

xgr_status xgr_pte_capture_state(xgr_pte_slots* slots, uint32_t state, xgr_value_id* out_value) {
  const uint32_t index = slots->count + state;
  if (!make_room(slots, index + 1)) {
    return xgr_out_of_memory(slots->emitter.error);
  }
  slots->items[index] =
      (xgr_pte_slot){.value = xgr_pte_root_graph(slots)->states.items[state].value, .is_written = true};
  XGR_TRY(xgr_pte_slot_capture(slots, index));
  *out_value = slots->items[index].value;
  return XGR_OK;
}

xgr_status xgr_pte_update_state(xgr_pte_slots* slots, uint32_t index, xgr_value_id value) {
  xgr_graph* graph = slots->emitter.graph;
  if (slots->scope != NULL) {
    return xgr_pte_slot_assign(slots, index, (xgr_pte_slot){.value = value, .is_written = true});
  }
  xgr_state* state = &graph->states.items[index - slots->count];
  const xgr_shape shape = xgr_graph_array(graph, state->value)->shape;
  state->update = value;
  return xgr_graph_refine_shape(graph, value, &shape, slots->emitter.error);
}

xgr_graph* xgr_pte_root_graph(const xgr_pte_slots* slots) {
  xgr_graph* graph = slots->emitter.graph;
  for (const xgr_pte_scope* scope = slots->scope; scope != NULL; scope = scope->outer) {
    graph = scope->outer_graph;
  }
  return graph;
}
