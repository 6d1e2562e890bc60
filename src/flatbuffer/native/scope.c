#include "flatbuffer/native/scope.h"

#include "flatbuffer/native/fields.h"
#include "flatbuffer/native/file.h"
#include "operators/compose/compose.h"

xgr_status xgr_native_scope_init(xgr_native_scope* scope) {
  scope->region.allocator = scope->names.allocator = xgr_graph_allocator(scope->emitter.graph);
  const xgr_fb_vector tensors = xgr_fb_vector_field(scope->graph, NPTG_Graph_tensor_values, XGR_FB_REFERENCE);
  for (uint32_t i = 0; i < tensors.count; i++) {
    const xgr_fb_table tensor = xgr_fb_table_at(tensors, i);
    xgr_native_value* value = NULL;
    XGR_TRY(xgr_native_declare(scope, xgr_fb_string_field(tensor, NPTG_TensorValue_name), &value));
    value->meta = xgr_fb_table_field(tensor, NPTG_TensorValue_meta);
  }
  return xgr_native_count_items(scope, 1);
}

void xgr_native_scope_free(xgr_native_scope* scope) {
  xgr_free(scope->region.allocator, scope->values.items);
  xgr_table_free(&scope->names);
  xgr_region_free(&scope->region);
}

xgr_status xgr_native_count_items(xgr_native_scope* scope, size_t count) {
  XGR_TRY(xgr_fb_check(scope->graph.reader, "the graph", scope->emitter.error));
  if (count > XGR_NATIVE_MOST_ITEMS - *scope->items_read) {
    return xgr_fail(scope->emitter.error, XGR_LIMIT_EXCEEDED,
                    "the method has more values, nodes and arguments than the limit of %d", XGR_NATIVE_MOST_ITEMS);
  }
  *scope->items_read += (uint32_t)count;
  return XGR_OK;
}

static xgr_native_value* look_up(const xgr_native_scope* scope, xgr_fb_string name) {
  size_t index = 0;
  return xgr_table_find(&scope->names, xgr_native_digest(name), &index) ? scope->values.items[index] : NULL;
}

xgr_status xgr_native_rename(xgr_native_scope* scope, xgr_fb_string name, xgr_native_value* value) {
  if (name.size > XGR_NATIVE_LONGEST_NAME) {
    return xgr_fail(scope->emitter.error, XGR_LIMIT_EXCEEDED, "a name has %zu bytes, and the limit is %d", name.size,
                    XGR_NATIVE_LONGEST_NAME);
  }
  return value != NULL && XGR_VECTOR_PUSH(scope->region.allocator, &scope->values, value) &&
                 xgr_table_put(&scope->names, xgr_native_digest(name), scope->values.count - 1)
             ? XGR_OK
             : xgr_out_of_memory(scope->emitter.error);
}

xgr_status xgr_native_declare(xgr_native_scope* scope, xgr_fb_string name, xgr_native_value** out_value) {
  XGR_TRY(xgr_native_count_items(scope, 1));
  if ((*out_value = look_up(scope, name)) != NULL) {
    return XGR_OK;
  }
  if ((*out_value = xgr_region_allocate(&scope->region, 1, sizeof **out_value)) == NULL) {
    return xgr_out_of_memory(scope->emitter.error);
  }
  **out_value = (xgr_native_value){.name = name,
                                   .meta.reader = scope->graph.reader,
                                   .value = XGR_NO_VALUE,
                                   .stored = XGR_NO_VALUE,
                                   .nibbles = XGR_NO_VALUE};
  return xgr_native_rename(scope, name, *out_value);
}

xgr_status xgr_native_find(xgr_native_scope* scope, xgr_fb_string name, xgr_native_value** out_value) {
  XGR_TRY(xgr_native_count_items(scope, 1));
  *out_value = look_up(scope, name);
  if (*out_value == NULL || ((*out_value)->value == XGR_NO_VALUE && !(*out_value)->is_constant)) {
    return xgr_fail(scope->emitter.error, XGR_INVALID_MODEL, "'%.*s' is read before anything writes it",
                    XGR_FB_TEXT(name));
  }
  return XGR_OK;
}

xgr_status xgr_native_describe(xgr_native_scope* scope, const xgr_native_value* value, xgr_native_meta* out_meta) {
  xgr_error* error = scope->emitter.error;
  XGR_TRY_IN(xgr_native_meta_decode(value->meta, out_meta, error), error, "'%.*s'", XGR_FB_TEXT(value->name));
  if (out_meta->quantization.present && !value->is_constant) {
    return xgr_fail(error, XGR_UNSUPPORTED, "'%.*s' is quantised, which only a constant may be",
                    XGR_FB_TEXT(value->name));
  }
  return XGR_OK;
}

xgr_status xgr_native_read_stored(xgr_native_scope* scope, xgr_native_value* value, xgr_value_id* out_contents) {
  if (value->is_constant && value->stored == XGR_NO_VALUE) {
    xgr_native_meta meta;
    XGR_TRY(xgr_native_describe(scope, value, &meta));
    value->stored = xgr_native_emit_constant(&scope->emitter, scope->data, value->key, &meta);
    XGR_TRY_IN(scope->emitter.status, scope->emitter.error, "constant '%.*s'", XGR_FB_TEXT(value->key));
  }
  *out_contents = value->is_constant ? value->stored : value->value;
  return XGR_OK;
}

xgr_status xgr_native_read(xgr_native_scope* scope, xgr_native_value* value, xgr_value_id* out_contents) {
  if (value->value == XGR_NO_VALUE) {
    xgr_native_meta meta;
    XGR_TRY(xgr_native_describe(scope, value, &meta));
    XGR_TRY(xgr_native_read_stored(scope, value, &value->value));
    if (meta.quantization.present) {
      value->value = xgr_emit_as(&scope->emitter, xgr_native_decoded_dtype(&meta), &xgr_op_convert, NULL, value->value);
    }
  }
  *out_contents = value->value;
  return scope->emitter.status;
}

static xgr_status conform(xgr_native_scope* scope, const xgr_native_value* value, xgr_value_id contents) {
  xgr_error* error = scope->emitter.error;
  const xgr_array given = xgr_emitted(&scope->emitter, contents);
  xgr_native_meta meta = {.tensor.dtype = given.dtype};
  XGR_TRY(value->meta.present ? xgr_native_describe(scope, value, &meta) : XGR_OK);
  if (given.dtype != meta.tensor.dtype || !xgr_shapes_may_match(&given.shape, &meta.known)) {
    return xgr_fail(error, XGR_INVALID_MODEL, "'%.*s' is declared as %s%s, but is given %s%s", XGR_FB_TEXT(value->name),
                    xgr_dtype_name(meta.tensor.dtype), xgr_shape_text(&meta.known).text, xgr_dtype_name(given.dtype),
                    xgr_shape_text(&given.shape).text);
  }
  return xgr_graph_refine_shape(scope->emitter.graph, contents, &meta.known, error);
}

xgr_status xgr_native_assign(xgr_native_scope* scope, xgr_native_value* value, xgr_value_id contents) {
  XGR_TRY(scope->emitter.status);
  if (contents == XGR_NO_VALUE) {
    return xgr_fail(scope->emitter.error, XGR_INVALID_MODEL, "its operator has no result for '%.*s'",
                    XGR_FB_TEXT(value->name));
  }
  XGR_TRY(conform(scope, value, contents));
  value->value = contents;
  value->is_constant = false;
  value->part = XGR_NO_PART;
  return XGR_OK;
}

xgr_native_argument xgr_native_argument_at(xgr_fb_table node, uint32_t index) {
  const xgr_fb_vector arguments = xgr_fb_vector_field(node, NPTG_Node_inputs, XGR_FB_REFERENCE);
  if (index >= arguments.count) {
    return (xgr_native_argument){.kind = NPTG_ArgumentValue_NoneArg, .table.reader = node.reader};
  }
  const xgr_fb_table named = xgr_fb_table_at(arguments, index);
  const xgr_fb_table argument = xgr_fb_table_field(named, NPTG_NamedArgument_arg);
  return (xgr_native_argument){xgr_fb_u8(argument, NPTG_Argument_value_type),
                               xgr_fb_table_field(argument, NPTG_Argument_value),
                               xgr_fb_u8(named, NPTG_NamedArgument_mutated) != 0};
}

xgr_native_value* xgr_native_tensor_argument(xgr_native_scope* scope, xgr_fb_table node, uint32_t index) {
  const xgr_native_argument argument = xgr_native_argument_at(node, index);
  return argument.kind == NPTG_ArgumentValue_TensorArg
             ? look_up(scope, xgr_fb_string_field(argument.table, NPTG_TensorArg_name))
             : NULL;
}

static xgr_value_id emit_literal(xgr_emitter* emitter, xgr_native_argument argument) {
  switch (argument.kind) {
    case NPTG_ArgumentValue_IntArg:
      return xgr_emit_int(emitter, XGR_INT64, xgr_fb_int(argument.table, NPTG_IntArg_value, sizeof(int64_t)));
    case NPTG_ArgumentValue_ScalarTypeArg:
      return xgr_emit_int(emitter, XGR_INT64, xgr_fb_u8(argument.table, NPTG_ScalarTypeArg_value));
    case NPTG_ArgumentValue_BoolArg:
      return xgr_emit_int(emitter, XGR_BOOL, xgr_fb_u8(argument.table, NPTG_BoolArg_value) != 0);
    case NPTG_ArgumentValue_FloatArg:
      return xgr_emit_real(emitter, XGR_FLOAT64, xgr_fb_real(argument.table, NPTG_FloatArg_value, sizeof(double)));
    default:
      return xgr_emit_failure(emitter, XGR_UNSUPPORTED, "it has the tag %u, where a tensor or a number is needed",
                              argument.kind);
  }
}

/* The three kinds of number have their reference in the same field. */
xgr_status xgr_native_read_argument(xgr_native_scope* scope, xgr_native_argument argument, xgr_value_id* out_contents) {
  const bool is_tensor = argument.kind == NPTG_ArgumentValue_TensorArg;
  const bool is_number = argument.kind >= NPTG_ArgumentValue_IntArg && argument.kind <= NPTG_ArgumentValue_BoolArg;
  if (is_tensor || is_number) {
    const xgr_fb_string name = xgr_fb_string_field(argument.table, is_tensor ? NPTG_TensorArg_name : NPTG_IntArg_ref);
    if (is_tensor || name.size > 0) {
      xgr_native_value* value = NULL;
      XGR_TRY(xgr_native_find(scope, name, &value));
      XGR_TRY(xgr_native_read(scope, value, out_contents));
      return is_tensor || !value->meta.present
                 ? XGR_OK
                 : xgr_fail(scope->emitter.error, XGR_INVALID_MODEL, "'%.*s' is a tensor, where a number is needed",
                            XGR_FB_TEXT(name));
    }
  }
  *out_contents = emit_literal(&scope->emitter, argument);
  return scope->emitter.status;
}
