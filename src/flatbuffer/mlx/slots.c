/* The slots of an MLX payload as data flow, and the fields of the current node. */
#include <inttypes.h>
#include <string.h>

#include "flatbuffer/mlx/mlx.h"

static xgr_digest key_of(int64_t slot) {
  xgr_digest key = {0};
  xgr_digest_add_int(&key, slot);
  return key;
}

/* XGR_NO_VALUE is kept for a slot whose contents were lost with a branch. */
bool xgr_mlx_is_assigned(const xgr_mlx_scope* scope, int64_t slot) {
  size_t value = 0;
  return xgr_table_find(&scope->values, key_of(slot), &value)
             ? value != XGR_NO_VALUE
             : scope->parent != NULL && xgr_mlx_is_assigned(scope->parent, slot);
}

static void note(xgr_mlx* m, bool has_memory) {
  if (!has_memory) {
    (void)xgr_emit_failure(m->emitter, XGR_OUT_OF_MEMORY, "out of memory");
  }
}

xgr_value_id xgr_mlx_capture(xgr_mlx* m, xgr_value_id outer) {
  xgr_emitter* e = m->emitter;
  xgr_value_id inner = XGR_NO_VALUE;
  if (e->status == XGR_OK) {
    const xgr_array* array = xgr_graph_array(m->scope->parent->graph, outer);
    const xgr_port port = xgr_port_make(&array->shape, true);
    e->status = xgr_graph_append_input(e->graph, xgr_array_type(array), &port, &inner, e->error);
    note(m, XGR_VECTOR_PUSH(xgr_graph_allocator(e->graph), &m->scope->captured, outer));
  }
  return inner;
}

/* A body gets constants as its own, so that they can be folded and packed. */
static xgr_value_id import(xgr_mlx* m, int64_t slot) {
  xgr_emitter* e = m->emitter;
  xgr_mlx outside = *m;
  outside.scope = m->scope->parent;
  e->graph = outside.scope->graph;
  const xgr_value_id outer = xgr_mlx_read(&outside, slot);
  const xgr_array array = xgr_emitted(e, outer);
  e->graph = m->scope->graph;
  if (!array.is_constant) {
    return xgr_mlx_capture(m, outer);
  }
  return xgr_emit_constant(e, &(xgr_constant){.type = xgr_array_type(&array),
                                              .shape = array.shape,
                                              .bytes = {array.data, xgr_array_size(&array)},
                                              .borrow = array.is_borrowed});
}

xgr_value_id xgr_mlx_read(xgr_mlx* m, int64_t slot) {
  size_t value = XGR_NO_VALUE;
  if (!xgr_mlx_is_assigned(m->scope, slot)) {
    const bool is_tensor = slot < m->program->tensor_count;
    return xgr_mlx_refuse(m, "%s slot %" PRId64 " is read before it is assigned", is_tensor ? "tensor" : "scalar",
                          is_tensor ? slot : slot - m->program->tensor_count);
  }
  if (!xgr_table_find(&m->scope->values, key_of(slot), &value)) {
    value = import(m, slot);
    note(m, xgr_table_put(&m->scope->values, key_of(slot), value));
  }
  return (xgr_value_id)value;
}

void xgr_mlx_assign(xgr_mlx* m, int64_t slot, xgr_value_id value) {
  xgr_mlx_scope* scope = m->scope;
  note(m, xgr_table_put(&scope->values, key_of(slot), value) &&
              XGR_VECTOR_PUSH(scope->values.allocator, &scope->written, slot));
}

void xgr_mlx_scope_free(xgr_mlx_scope* scope) {
  xgr_free(scope->values.allocator, scope->captured.items);
  xgr_free(scope->values.allocator, scope->written.items);
  xgr_table_free(&scope->values);
}

bool xgr_mlx_text_is(const xgr_mlx* m, const char* name, const char* text) {
  return strcmp(xgr_mlx_field_of(m, name)->text, text) == 0;
}

xgr_dtype xgr_mlx_dtype_or(const xgr_mlx* m, const char* name, xgr_dtype if_absent) {
  return xgr_mlx_field_of(m, name)->count > 0 ? (xgr_dtype)xgr_mlx_int(m, name) : if_absent;
}

xgr_value_id xgr_mlx_value(xgr_mlx* m, const char* name) {
  return xgr_mlx_field_of(m, name)->count > 0 ? xgr_mlx_read(m, xgr_mlx_int(m, name)) : XGR_NO_VALUE;
}

xgr_value_id xgr_mlx_value_as(xgr_mlx* m, const char* name, xgr_dtype dtype) {
  const xgr_value_id value = xgr_mlx_value(m, name);
  return value != XGR_NO_VALUE ? xgr_emit_convert(m->emitter, value, dtype) : value;
}

xgr_size xgr_mlx_size_of(xgr_mlx* m, const xgr_mlx_item* item) {
  return item->kind == XGR_MLX_LITERAL ? xgr_size_of(item->number)
                                       : xgr_size_from_value(m->emitter, xgr_mlx_read(m, item->number));
}

xgr_size xgr_mlx_size(xgr_mlx* m, const char* name) { return xgr_mlx_size_of(m, xgr_mlx_field_of(m, name)->items); }

xgr_size_list xgr_mlx_sizes(xgr_mlx* m, const char* name) {
  const xgr_mlx_field* field = xgr_mlx_field_of(m, name);
  xgr_size_list list = {0};
  for (uint32_t i = 0; i < field->count && m->emitter->status == XGR_OK; i++) {
    xgr_size_list_add(m->emitter, &list, xgr_mlx_size_of(m, &field->items[i]));
  }
  return list;
}

xgr_ints xgr_mlx_ints(xgr_mlx* m, const char* name) {
  const xgr_size_list list = xgr_mlx_sizes(m, name);
  xgr_ints ints = {.count = list.count};
  for (uint32_t i = 0; i < list.count; i++) {
    ints.values[i] = list.items[i].number;
  }
  return ints;
}

uint32_t xgr_mlx_axis(xgr_mlx* m, const char* name, xgr_value_id x) {
  const xgr_size axis = xgr_mlx_size(m, name);
  if (!xgr_size_is_literal(axis)) {
    (void)xgr_emit_failure(m->emitter, XGR_UNSUPPORTED, "its axis is not known until it runs");
  }
  return xgr_emit_axis(m->emitter, axis.number, xgr_emitted_rank(m->emitter, x));
}
