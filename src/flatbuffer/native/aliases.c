#include "flatbuffer/native/aliases.h"

#include <string.h>

#include "flatbuffer/native/call.h"
#include "flatbuffer/native/fields.h"

/* The exporter first decides where to write in place, while all views are still copies. It then makes views of the
 * copies without looking at those writes, and leaves their names. The model means the copy. */
static bool was_a_copy(xgr_fb_string name) {
  static const char mark[] = "_copy";
  for (size_t i = 0; i + sizeof mark - 1 <= name.size; i++) {
    if (memcmp(name.text + i, mark, sizeof mark - 1) == 0) {
      return true;
    }
  }
  return false;
}

xgr_status xgr_native_note_view(xgr_native_scope* scope, xgr_fb_table node, xgr_native_value* view) {
  const xgr_fb_table output = xgr_fb_table_at(xgr_fb_vector_field(node, NPTG_Node_outputs, XGR_FB_REFERENCE), 0);
  const xgr_fb_string alias = xgr_fb_string_field(output, NPTG_Output_alias_of);
  if (alias.size == 0 || was_a_copy(view->name)) {
    return XGR_OK;
  }
  xgr_native_value* last = NULL;
  XGR_TRY(xgr_native_find(scope, alias, &last));
  if (last != xgr_native_tensor_argument(scope, node, 0)) {
    return xgr_fail(scope->emitter.error, XGR_UNSUPPORTED, "it is a view of '%.*s', which is not its first argument",
                    XGR_FB_TEXT(alias));
  }
  view->base = last;
  view->view = node;
  for (; last->next_view != NULL; last = last->next_view) {
    XGR_TRY(xgr_native_count_items(scope, 1));
  }
  last->next_view = view;
  return XGR_OK;
}

/* Of what its base holds now. */
static xgr_status make_view(xgr_native_scope* scope, const xgr_native_value* view, xgr_dtype dtype, xgr_value_id* out) {
  xgr_native_call call = {.scope = scope, .node = view->view, .result_dtype = dtype};
  const xgr_status status = xgr_native_call_translate(&call);
  *out = status == XGR_OK ? call.values.items[call.first_result] : XGR_NO_VALUE;
  xgr_native_call_free(&call);
  return status;
}

/* Replaces the view's `*contents` by those of its base. The same view of the elements' numbers says where each goes. */
static xgr_status write_to_base(xgr_native_scope* scope, const xgr_native_value* view, xgr_value_id* contents) {
  xgr_emitter* emitter = &scope->emitter;
  xgr_value_id whole = XGR_NO_VALUE;
  XGR_TRY(xgr_native_read(scope, view->base, &whole));
  if (xgr_emitted_dtype(emitter, whole) != xgr_emitted_dtype(emitter, *contents)) {
    return xgr_fail(emitter->error, XGR_UNSUPPORTED, "it writes to '%.*s' through a view of another type",
                    XGR_FB_TEXT(view->base->name));
  }
  const xgr_size_list dims = xgr_emit_dims(emitter, whole);
  const xgr_value_id flat = xgr_emit_in_one_dim(emitter, whole);
  view->base->value = xgr_emit_reshape(emitter, xgr_emit_places(emitter, flat, 0), &dims);
  XGR_TRY(emitter->status);
  xgr_value_id places = XGR_NO_VALUE;
  XGR_TRY(make_view(scope, view, XGR_INT64, &places));
  *contents = xgr_emit_reshape(emitter, xgr_emit(emitter, &xgr_op_put, NULL, flat, places, *contents), &dims);
  return emitter->status;
}

xgr_status xgr_native_write(xgr_native_scope* scope, xgr_native_value* tensor, xgr_value_id contents) {
  xgr_native_value* owner = tensor;
  xgr_value_id stored = contents;
  for (; owner->base != NULL; owner = owner->base) {
    XGR_TRY(write_to_base(scope, owner, &stored));
  }
  XGR_TRY(xgr_native_assign(scope, owner, stored));
  for (xgr_native_value* view = owner->next_view; view != NULL; view = view->next_view) {
    xgr_value_id shown = contents;
    XGR_TRY(view != tensor ? make_view(scope, view, XGR_DTYPE_NONE, &shown) : xgr_native_count_items(scope, 1));
    XGR_TRY(xgr_native_assign(scope, view, shown));
  }
  return XGR_OK;
}
