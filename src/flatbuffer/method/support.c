#include "flatbuffer/method/support.h"

#include <stdio.h>
#include <string.h>

#include "core/digest.h"
#include "core/parts.h"
#include "flatbuffer/aten/translate.h"
#include "flatbuffer/method/user_call.h"
#include "flatbuffer/pte/fields.h"

xgr_status xgr_pte_find_backend(const xgr_pte_backends* backends, xgr_fb_table delegate,
                                const xgr_pte_backend** out_backend, xgr_error* error) {
  const xgr_fb_string id = xgr_fb_string_field(delegate, PTE_BackendDelegate_id);
  XGR_TRY(xgr_fb_check(delegate.reader, "the file", error));
  for (size_t i = 0; i < backends->count; i++) {
    if (xgr_fb_string_is(id, backends->items[i].id)) {
      *out_backend = &backends->items[i];
      return XGR_OK;
    }
  }
  return xgr_fail(error, XGR_UNSUPPORTED,
                  "the program was exported for the backend '%.*s', which xgr lacks; export it for XNNPACK with "
                  "to_edge_transform_and_lower(exported, partitioner=[XnnpackPartitioner()])",
                  XGR_FB_TEXT(id));
}

xgr_pte_operator_name xgr_pte_operator_text(xgr_fb_table table) {
  const xgr_fb_string name = xgr_fb_string_field(table, PTE_Operator_name);
  const xgr_fb_string overload = xgr_fb_string_field(table, PTE_Operator_overload);
  xgr_pte_operator_name result;
  (void)snprintf(result.text, sizeof result.text, "%.*s%s%.*s", XGR_FB_TEXT(name), overload.size > 0 ? "." : "",
                 XGR_FB_TEXT(overload));
  return result;
}

/* Distinct names, as many as a message has room for beside its own words and a path. */
typedef struct name_list {
  xgr_table seen;
  char text[XGR_ERROR_SIZE - 500];
  size_t size;
  size_t left_out;
} name_list;

static xgr_status add_name(name_list* list, const char* name, xgr_error* error) {
  xgr_digest key = {0};
  xgr_digest_add_string(&key, name);
  size_t unused = 0;
  if (xgr_table_find(&list->seen, key, &unused)) {
    return XGR_OK;
  }
  const char* separator = list->size > 0 ? ", " : "";
  const size_t room = sizeof list->text - list->size;
  if (strlen(separator) + strlen(name) < room) {
    list->size += (size_t)snprintf(list->text + list->size, room, "%s%s", separator, name);
  } else {
    list->left_out++;
  }
  return xgr_table_put(&list->seen, key, 0) ? XGR_OK : xgr_out_of_memory(error);
}

static xgr_status survey_method(xgr_fb_table method, const xgr_pte_backends* backends, name_list* missing,
                                xgr_error* error) {
  const xgr_fb_vector delegates = xgr_fb_vector_field(method, PTE_ExecutionPlan_delegates, XGR_FB_REFERENCE);
  for (uint32_t i = 0; i < delegates.count; i++) {
    const xgr_pte_backend* backend = NULL;
    XGR_TRY(xgr_pte_find_backend(backends, xgr_fb_table_at(delegates, i), &backend, error));
  }
  const xgr_fb_vector operators = xgr_fb_vector_field(method, PTE_ExecutionPlan_operators, XGR_FB_REFERENCE);
  for (uint32_t i = 0; i < operators.count; i++) {
    const xgr_pte_operator_name name = xgr_pte_operator_text(xgr_fb_table_at(operators, i));
    if (xgr_aten_find(name.text) == NULL && xgr_pte_find_user_operator(backends, name.text) == NULL) {
      XGR_TRY(add_name(missing, name.text, error));
    }
  }
  return xgr_fb_check(method.reader, "the file", error);
}

static xgr_status refuse_operators(const name_list* missing, xgr_error* error) {
  char more[48] = "";
  if (missing->left_out > 0) {
    (void)snprintf(more, sizeof more, ", and %zu more", missing->left_out);
  }
  return xgr_fail(
      error, XGR_UNSUPPORTED,
      "the program calls %zu operator%s outside its delegates that xgr lacks" XGR_PARTS_HINT
      ": %s%s. "
      "Register a kernel under each name when you load it: xgr_program_options.operators in C (xgr/operator.h), "
      "or xgr.load(operators=...) in Python",
      missing->seen.count, missing->seen.count == 1 ? "" : "s", missing->text, more);
}

xgr_status xgr_pte_check_support(const xgr_pte_file* file, const xgr_pte_backends* backends, xgr_allocator allocator,
                                 xgr_error* error) {
  name_list missing = {.seen.allocator = allocator};
  xgr_status status = XGR_OK;
  for (uint32_t i = 0; i < file->methods.count && status == XGR_OK; i++) {
    status = survey_method(xgr_fb_table_at(file->methods, i), backends, &missing, error);
  }
  if (status == XGR_OK && missing.seen.count > 0) {
    status = refuse_operators(&missing, error);
  }
  xgr_table_free(&missing.seen);
  return status;
}
