#include "flatbuffer/aten/aten.h"

#include <inttypes.h>
#include <string.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "flatbuffer/pte/fields.h"

/* Runs `action`, a call that returns a status, unless something has failed already. */
#define ATTEMPT(call, action) (xgr_aten_is_ok(call) && ((call)->emitter->status = (action)) == XGR_OK)

static int64_t index_of(xgr_aten* call, uint32_t argument) {
  if (argument >= call->arguments.count) {
    (void)xgr_emit_failure(call->emitter, XGR_INVALID_MODEL, "it has only %" PRIu32 " arguments",
                           call->arguments.count);
    return 0;
  }
  return xgr_fb_int_at(call->arguments, argument);
}

/* None after a failure. */
static xgr_pte_slot slot_at(xgr_aten* call, int64_t index) {
  if (call->replay != NULL && xgr_aten_is_ok(call)) {
    return xgr_replay_slot(call->replay, index);
  }
  const xgr_pte_slot* slot = NULL;
  return ATTEMPT(call, xgr_pte_slot_at(call->slots, index, &slot))
             ? *slot
             : (xgr_pte_slot){.kind = PTE_KernelTypes_Null, .table.reader = call->arguments.reader};
}

static void expect(xgr_aten* call, bool holds, uint32_t argument, const xgr_pte_slot* slot, const char* wanted) {
  if (!holds) {
    (void)xgr_emit_failure(call->emitter, XGR_INVALID_MODEL, "argument %" PRIu32 " is %s, where %s is needed", argument,
                           xgr_pte_kind_name(slot->kind), wanted);
  }
}

bool xgr_aten_is_none(xgr_aten* call, uint32_t argument) {
  return slot_at(call, index_of(call, argument)).kind == PTE_KernelTypes_Null;
}

bool xgr_aten_is_tensor(xgr_aten* call, uint32_t argument) {
  return slot_at(call, index_of(call, argument)).kind == PTE_KernelTypes_Tensor;
}

static xgr_value_id read_slot(xgr_aten* call, int64_t index) {
  xgr_value_id value = XGR_NO_VALUE;
  return ATTEMPT(call, call->replay != NULL ? xgr_replay_read(call->replay, index, &value, call->emitter->error)
                                            : xgr_pte_slot_read(call->slots, index, &value))
             ? value
             : XGR_NO_VALUE;
}

static xgr_value_id tensor_in(xgr_aten* call, uint32_t argument, int64_t index) {
  const xgr_pte_slot slot = slot_at(call, index);
  expect(call, slot.kind == PTE_KernelTypes_Tensor, argument, &slot, "a tensor");
  return read_slot(call, index);
}

xgr_value_id xgr_aten_tensor(xgr_aten* call, uint32_t argument) {
  return tensor_in(call, argument, index_of(call, argument));
}

xgr_value_id xgr_aten_optional_tensor(xgr_aten* call, uint32_t argument) {
  return xgr_aten_is_none(call, argument) ? XGR_NO_VALUE : xgr_aten_tensor(call, argument);
}

static xgr_value_id scalar_in(xgr_aten* call, uint32_t argument, int64_t index) {
  const xgr_pte_slot slot = slot_at(call, index);
  expect(call, xgr_pte_slot_is_number(&slot), argument, &slot, "a number");
  return read_slot(call, index);
}

xgr_value_id xgr_aten_scalar(xgr_aten* call, uint32_t argument) {
  return scalar_in(call, argument, index_of(call, argument));
}

/* Most ints are literals, which are read without adding a constant to the graph. */
static xgr_size size_in(xgr_aten* call, uint32_t argument, int64_t index) {
  const xgr_pte_slot slot = slot_at(call, index);
  if (slot.kind == PTE_KernelTypes_Int && slot.value == XGR_NO_VALUE) {
    return xgr_size_of(xgr_fb_int(slot.table, PTE_Int_int_val, sizeof(int64_t)));
  }
  return xgr_size_from_value(call->emitter, scalar_in(call, argument, index));
}

xgr_size xgr_aten_size(xgr_aten* call, uint32_t argument) { return size_in(call, argument, index_of(call, argument)); }

/* The failure ends this attempt at the translation. In a replay every number is known. */
static void defer_unless(xgr_aten* call, uint32_t argument, bool is_known) {
  if (!is_known && xgr_aten_is_ok(call)) {
    call->must_be_deferred = true;
    (void)xgr_emit_failure(call->emitter, XGR_UNSUPPORTED, "argument %" PRIu32 " is computed by the program", argument);
  }
}

int64_t xgr_aten_int(xgr_aten* call, uint32_t argument) {
  const xgr_size size = xgr_aten_size(call, argument);
  defer_unless(call, argument, xgr_size_is_literal(size));
  return size.number;
}

double xgr_aten_real(xgr_aten* call, uint32_t argument) {
  const xgr_array number = xgr_emitted(call->emitter, xgr_aten_scalar(call, argument));
  defer_unless(call, argument, number.is_constant);
  return number.is_constant ? xgr_load_double(&number, 0) : 0;
}

/* Every kind of list has its items in the field where a string has its characters. */
xgr_fb_vector xgr_aten_slot_items(const xgr_pte_slot* slot) {
  const uint8_t kind = slot->kind;
  const uint32_t size = kind == PTE_KernelTypes_BoolList || kind == PTE_KernelTypes_String      ? 1
                        : kind == PTE_KernelTypes_IntList || kind == PTE_KernelTypes_DoubleList ? sizeof(int64_t)
                                                                                                : sizeof(int32_t);
  return xgr_fb_vector_field(slot->table, PTE_IntList_items, size);
}

static xgr_fb_vector items_in(xgr_aten* call, uint32_t argument, const xgr_pte_slot* slot) {
  if (!xgr_aten_is_ok(call) || slot->kind == PTE_KernelTypes_Null) {
    return (xgr_fb_vector){.reader = call->arguments.reader, .element_size = 1};
  }
  return call->replay != NULL ? xgr_replay_items(call->replay, index_of(call, argument)) : xgr_aten_slot_items(slot);
}

bool xgr_aten_string_is(xgr_aten* call, uint32_t argument, const char* text) {
  const xgr_pte_slot slot = slot_at(call, index_of(call, argument));
  expect(call, slot.kind == PTE_KernelTypes_String, argument, &slot, "a string");
  const xgr_bytes given = xgr_fb_vector_bytes(items_in(call, argument, &slot));
  return given.size > 0 && xgr_fb_string_is((xgr_fb_string){(const char*)given.data, given.size}, text);
}

static xgr_fb_vector items_of(xgr_aten* call, uint32_t argument, uint8_t kind) {
  const xgr_pte_slot slot = slot_at(call, index_of(call, argument));
  const uint8_t found = slot.kind == PTE_KernelTypes_OptionalTensorList ? PTE_KernelTypes_TensorList : slot.kind;
  expect(call, found == PTE_KernelTypes_Null || (kind == 0 ? found >= PTE_KernelTypes_IntList : found == kind),
         argument, &slot, kind == 0 ? "a list" : xgr_pte_kind_name(kind));
  return items_in(call, argument, &slot);
}

static bool has_item(xgr_aten* call, uint32_t argument, xgr_fb_vector items, uint32_t index) {
  if (index >= items.count) {
    (void)xgr_emit_failure(call->emitter, XGR_INVALID_MODEL, "argument %" PRIu32 " has only %" PRIu32 " items",
                           argument, items.count);
  }
  return xgr_aten_is_ok(call);
}

uint32_t xgr_aten_length(xgr_aten* call, uint32_t argument) { return items_of(call, argument, 0).count; }

xgr_size xgr_aten_size_at(xgr_aten* call, uint32_t argument, uint32_t index) {
  const xgr_fb_vector items = items_of(call, argument, PTE_KernelTypes_IntList);
  return has_item(call, argument, items, index) ? size_in(call, argument, xgr_fb_int_at(items, index)) : xgr_size_of(0);
}

double xgr_aten_real_at(xgr_aten* call, uint32_t argument, uint32_t index) {
  const xgr_fb_vector items = items_of(call, argument, PTE_KernelTypes_DoubleList);
  return has_item(call, argument, items, index) ? xgr_fb_real_at(items, index) : 0;
}

bool xgr_aten_bool_at(xgr_aten* call, uint32_t argument, uint32_t index) {
  const xgr_fb_vector items = items_of(call, argument, PTE_KernelTypes_BoolList);
  return has_item(call, argument, items, index) && xgr_fb_uint_at(items, index) != 0;
}

xgr_value_id xgr_aten_tensor_at(xgr_aten* call, uint32_t argument, uint32_t index) {
  const xgr_fb_vector items = items_of(call, argument, PTE_KernelTypes_TensorList);
  const int64_t item = has_item(call, argument, items, index) ? xgr_fb_int_at(items, index) : -1;
  return item == -1 || slot_at(call, item).kind == PTE_KernelTypes_Null ? XGR_NO_VALUE
                                                                        : tensor_in(call, argument, item);
}

xgr_size_list xgr_aten_sizes(xgr_aten* call, uint32_t argument) {
  xgr_size_list list = {0};
  const uint32_t length = xgr_aten_length(call, argument);
  for (uint32_t i = 0; i < length && xgr_aten_is_ok(call); i++) {
    xgr_size_list_add(call->emitter, &list, xgr_aten_size_at(call, argument, i));
  }
  return list;
}

xgr_ints xgr_aten_ints(xgr_aten* call, uint32_t argument) {
  const xgr_size_list list = xgr_aten_sizes(call, argument);
  xgr_ints ints = {.count = list.count};
  for (uint32_t i = 0; i < list.count; i++) {
    defer_unless(call, argument, xgr_size_is_literal(list.items[i]));
    ints.values[i] = list.items[i].number;
  }
  return ints;
}

static xgr_pte_tensor declared_at(xgr_aten* call, int64_t index) {
  xgr_pte_tensor tensor;
  return ATTEMPT(call, call->replay != NULL ? xgr_replay_declared(call->replay, index, &tensor, call->emitter->error)
                                            : xgr_pte_slot_tensor(call->slots, index, &tensor))
             ? tensor
             : (xgr_pte_tensor){.dtype = XGR_FLOAT32};
}

xgr_pte_tensor xgr_aten_declared(xgr_aten* call, uint32_t argument) {
  return declared_at(call, index_of(call, argument));
}

static void set_slot(xgr_aten* call, int64_t index, xgr_value_id value) {
  if (value == XGR_NO_VALUE) {
    (void)xgr_emit_failure(call->emitter, XGR_INVALID_MODEL, "a tensor that it needs is None");
  }
  value = xgr_emit_convert(call->emitter, value, declared_at(call, index).dtype);
  (void)ATTEMPT(call, call->replay != NULL ? xgr_replay_write(call->replay, index, value, call->emitter->error)
                                           : xgr_pte_slot_write(call->slots, index, value));
}

void xgr_aten_set(xgr_aten* call, uint32_t argument, xgr_value_id value) {
  set_slot(call, index_of(call, argument), value);
}

void xgr_aten_set_at(xgr_aten* call, uint32_t argument, uint32_t index, xgr_value_id value) {
  const xgr_fb_vector items = items_of(call, argument, PTE_KernelTypes_TensorList);
  if (has_item(call, argument, items, index)) {
    set_slot(call, xgr_fb_int_at(items, index), value);
  }
}

void xgr_aten_return_scalar(xgr_aten* call, xgr_value_id value) {
  const int64_t index = index_of(call, xgr_aten_last(call));
  (void)ATTEMPT(call, call->replay != NULL ? xgr_replay_write(call->replay, index, value, call->emitter->error)
                                           : xgr_pte_slot_write_scalar(call->slots, index, value));
}
