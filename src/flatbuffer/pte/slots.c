#include "flatbuffer/pte/slots.h"

#include <inttypes.h>

#include "core/numbers.h"
#include "flatbuffer/pte/fields.h"
#include "flatbuffer/pte/scopes.h"
#include "operators/compose/compose.h"

const char* xgr_pte_kind_name(uint8_t kind) {
  static const char* const names[] = {
      [PTE_KernelTypes_Null] = "None",
      [PTE_KernelTypes_Int] = "an int",
      [PTE_KernelTypes_Bool] = "a bool",
      [PTE_KernelTypes_Double] = "a float",
      [PTE_KernelTypes_Tensor] = "a tensor",
      [PTE_KernelTypes_String] = "a string",
      [PTE_KernelTypes_IntList] = "a list of ints",
      [PTE_KernelTypes_DoubleList] = "a list of floats",
      [PTE_KernelTypes_BoolList] = "a list of bools",
      [PTE_KernelTypes_TensorList] = "a list of tensors",
      [PTE_KernelTypes_OptionalTensorList] = "a list of optional tensors",
  };
  return kind > 0 && kind < XGR_COUNT_OF(names) ? names[kind] : "of an unknown kind";
}

xgr_status xgr_pte_slots_init(xgr_pte_slots* slots, const xgr_pte_file* file, xgr_data_map* data, xgr_graph* graph,
                              xgr_fb_vector values, xgr_error* error) {
  const xgr_allocator allocator = xgr_graph_allocator(graph);
  *slots = (xgr_pte_slots){.file = file,
                           .data = data,
                           .emitter = {graph, error, XGR_OK},
                           .arenas.allocator = allocator,
                           .latest.allocator = allocator,
                           .states.allocator = allocator};
  if (values.count > XGR_MAX_VALUES) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "it has %" PRIu32 " values, and the limit is %u", values.count,
                    XGR_MAX_VALUES);
  }
  slots->items = xgr_allocate(allocator, values.count, sizeof *slots->items);
  if (slots->items == NULL) {
    return xgr_out_of_memory(error);
  }
  slots->count = slots->capacity = values.count;
  for (uint32_t i = 0; i < values.count; i++) {
    const xgr_fb_table value = xgr_fb_table_at(values, i);
    slots->items[i] = (xgr_pte_slot){.kind = xgr_fb_u8(value, PTE_EValue_val_type),
                                     .table = xgr_fb_table_field(value, PTE_EValue_val),
                                     .value = XGR_NO_VALUE};
  }
  XGR_TRY(xgr_pte_arenas_survey(&slots->arenas, values, error));
  return xgr_pte_check(file, error);
}

void xgr_pte_slots_free(xgr_pte_slots* slots) {
  xgr_free(slots->latest.allocator, slots->items);
  xgr_pte_arenas_free(&slots->arenas);
  xgr_table_free(&slots->latest);
  xgr_table_free(&slots->states);
}

xgr_status xgr_pte_slot_at(const xgr_pte_slots* slots, int64_t index, const xgr_pte_slot** out_slot) {
  xgr_error* error = slots->emitter.error;
  if (index < 0 || index >= slots->count) {
    return xgr_fail(error, XGR_INVALID_MODEL, "there is no value %" PRId64 "; the method has %" PRIu32, index,
                    slots->count);
  }
  const xgr_pte_slot* slot = &slots->items[index];
  if (slot->kind == 0 || slot->kind > PTE_KernelTypes_OptionalTensorList) {
    return xgr_fail(error, XGR_UNSUPPORTED, "value %" PRId64 " has the unknown tag %u", index, slot->kind);
  }
  if (slot->kind != PTE_KernelTypes_Null && !slot->table.present) {
    return xgr_fail(error, XGR_INVALID_MODEL, "value %" PRId64 " is %s, but lacks its table", index,
                    xgr_pte_kind_name(slot->kind));
  }
  *out_slot = slot;
  return XGR_OK;
}

xgr_status xgr_pte_slot_tensor(const xgr_pte_slots* slots, int64_t index, xgr_pte_tensor* out_tensor) {
  xgr_error* error = slots->emitter.error;
  const xgr_pte_slot* slot = NULL;
  XGR_TRY(xgr_pte_slot_at(slots, index, &slot));
  if (slot->kind != PTE_KernelTypes_Tensor) {
    return xgr_fail(error, XGR_INVALID_MODEL, "value %" PRId64 " is %s, where a tensor is needed", index,
                    xgr_pte_kind_name(slot->kind));
  }
  XGR_TRY_IN(xgr_pte_tensor_decode(slot->table, out_tensor, error), error, "value %" PRId64, index);
  return XGR_OK;
}

/* A view has its base's type and element count. With those in the key, an empty tensor or a faulty plan that puts
 * something else at the same offset cannot hide the base. */
static xgr_digest place_of(const xgr_pte_tensor* tensor) {
  const int64_t parts[] = {tensor->memory_id, (int64_t)tensor->memory_offset, tensor->dtype,
                           xgr_shape_count(&tensor->sizes)};
  xgr_digest place = {0};
  xgr_digest_add(&place, parts, sizeof parts);
  if (!tensor->is_planned) {
    xgr_digest_add(&place, tensor->name.text, tensor->name.size);
  }
  return place;
}

static xgr_status emit_constant(xgr_pte_slots* slots, const xgr_pte_tensor* tensor, xgr_value_id* out_value) {
  xgr_emitter* emitter = &slots->emitter;
  const xgr_dim_order order = xgr_pte_tensor_plain_order(tensor);
  xgr_constant constant = {.type.dtype = tensor->dtype, .shape = xgr_shape_in_memory(&tensor->sizes, &order)};
  if (xgr_shape_count(&tensor->sizes) > 0) {
    XGR_TRY(xgr_pte_tensor_contents(tensor, slots->file, slots->data, &constant.bytes, emitter->error));
    constant.borrow = true;
  }
  *out_value = xgr_pte_emit_to_logical(emitter, xgr_emit_constant(emitter, &constant), &order);
  return emitter->status;
}

/* A mutable buffer has a place in an arena, or else a name by which the host would have supplied it. */
static bool has_place(const xgr_pte_tensor* tensor) {
  return tensor->is_planned || (tensor->name.size > 0 && !xgr_pte_tensor_has_contents(tensor));
}

static xgr_status note_place(xgr_pte_slots* slots, const xgr_pte_tensor* tensor, uint32_t index) {
  return !has_place(tensor) || xgr_table_put(&slots->latest, place_of(tensor), index)
             ? xgr_pte_arenas_note_write(&slots->arenas, index, slots->emitter.error)
             : xgr_out_of_memory(slots->emitter.error);
}

static bool is_in_shared_arena(const xgr_pte_tensor* tensor) {
  return tensor->is_planned && tensor->memory_id == XGR_PTE_SHARED_MEMORY_ID;
}

/* State belongs to the method's own graph, whatever scope first reads it. */
static xgr_status add_state(xgr_pte_slots* slots, const xgr_pte_tensor* tensor, uint32_t index) {
  xgr_emitter root = {xgr_pte_root_graph(slots), slots->emitter.error, XGR_OK};
  const xgr_dim_order order = xgr_pte_tensor_plain_order(tensor);
  const xgr_array like = {.dtype = tensor->dtype, .shape = xgr_shape_in_memory(&tensor->sizes, &order)};
  xgr_state state = {.key = place_of(tensor),
                     .sharing = !tensor->is_planned          ? XGR_SHARED_BY_NAME
                                : is_in_shared_arena(tensor) ? XGR_SHARED_BY_PLACE
                                                             : XGR_NOT_SHARED};
  if (xgr_pte_tensor_has_contents(tensor)) {
    XGR_TRY(xgr_pte_tensor_contents(tensor, slots->file, slots->data, &state.initial, root.error));
  }
  XGR_TRY(xgr_graph_append_state(root.graph, &like, &state, root.error));
  if (!xgr_table_put(&slots->states, state.key, index)) {
    return xgr_out_of_memory(root.error);
  }
  slots->items[index].value = xgr_pte_emit_to_logical(&root, state.value, &order);
  slots->items[index].is_written = true;
  slots->items[index].state = (uint32_t)root.graph->states.count - 1;
  XGR_TRY(root.status);
  return note_place(slots, tensor, index);
}

/* Whatever is written at a state's place is its new contents. A scope's writes count once they have left it. */
static xgr_status update_state(xgr_pte_slots* slots, const xgr_pte_tensor* tensor, xgr_value_id value) {
  xgr_emitter* emitter = &slots->emitter;
  size_t owner = 0;
  const bool is_state =
      has_place(tensor) && tensor->is_static && xgr_table_find(&slots->states, place_of(tensor), &owner);
  if (!is_state && is_in_shared_arena(tensor)) {
    xgr_pte_root_graph(slots)->has_own_places = true;
  }
  if (!is_state || slots->scope != NULL) {
    return XGR_OK;
  }
  xgr_pte_tensor declared;
  XGR_TRY(xgr_pte_slot_tensor(slots, (int64_t)owner, &declared));
  const xgr_dim_order order = xgr_pte_tensor_plain_order(&declared);
  value = xgr_pte_emit_to_memory(emitter, xgr_pte_emit_reshape(emitter, value, &declared.sizes), &order);
  emitter->graph->states.items[slots->items[owner].state].update = value;
  return emitter->status;
}

static bool is_constant(const xgr_pte_tensor* tensor) {
  return xgr_shape_count(&tensor->sizes) == 0 || (xgr_pte_tensor_has_contents(tensor) && !tensor->is_planned);
}

/* The exporter calls every view contiguous, whatever the layout of its base, while PyTorch's result follows the base's
 * logical order. So a view is a plain reshape, and no dim order plays a part. A slice is a run of the base's memory. */
static xgr_value_id emit_part(xgr_emitter* emitter, xgr_value_id value, const xgr_pte_tensor* whole,
                              const xgr_pte_tensor* part) {
  const int64_t count = xgr_shape_count(&part->sizes);
  if (count == xgr_shape_count(&whole->sizes)) {
    return xgr_pte_emit_reshape(emitter, value, &part->sizes);
  }
  const xgr_dim_order from = xgr_pte_tensor_plain_order(whole);
  const xgr_dim_order to = xgr_pte_tensor_plain_order(part);
  const xgr_shape in_memory = xgr_shape_in_memory(&part->sizes, &to);
  const int64_t start = (int64_t)((part->memory_offset - whole->memory_offset) / xgr_dtype_size(part->dtype));
  const xgr_slice_params run = {.axes = {1, {0}}, .starts = {1, {start}}, .stops = {1, {count}}, .by_length = true};
  value = xgr_emit_in_one_dim(emitter, xgr_pte_emit_to_memory(emitter, value, &from));
  value = xgr_pte_emit_reshape(emitter, xgr_emit(emitter, &xgr_op_slice, &run, value), &in_memory);
  return xgr_pte_emit_to_logical(emitter, value, &to);
}

/* The slot whose memory an unwritten tensor shows, which may be its own. */
static uint32_t base_of(const xgr_pte_slots* slots, const xgr_pte_tensor* tensor, uint32_t index) {
  uint32_t covering = 0;
  size_t latest = index;
  if (xgr_pte_arenas_find_base(&slots->arenas, index, &covering)) {
    return covering;
  }
  (void)xgr_table_find(&slots->latest, place_of(tensor), &latest);
  return (uint32_t)latest;
}

static xgr_status read_unwritten(xgr_pte_slots* slots, uint32_t index, xgr_value_id* out_value) {
  xgr_error* error = slots->emitter.error;
  xgr_pte_tensor tensor;
  XGR_TRY(xgr_pte_tensor_decode(slots->items[index].table, &tensor, error));
  if (is_constant(&tensor)) {
    return emit_constant(slots, &tensor, out_value);
  }
  const uint32_t base = base_of(slots, &tensor, index);
  xgr_pte_tensor whole;
  XGR_TRY(xgr_pte_slot_tensor(slots, base, &whole));
  size_t unused = 0;
  const bool is_new = !slots->items[base].is_written;
  if (!has_place(&tensor) || (is_new && xgr_table_find(&slots->latest, place_of(&whole), &unused))) {
    return xgr_fail(error, XGR_INVALID_MODEL, "the tensor %s%s is read before anything writes it",
                    xgr_dtype_name(tensor.dtype), xgr_shape_text(&tensor.sizes).text);
  }
  if ((tensor.memory_offset - whole.memory_offset) % xgr_dtype_size(tensor.dtype) != 0) {
    return xgr_fail(error, XGR_INVALID_MODEL, "it starts within an element of value %" PRIu32, base);
  }
  XGR_TRY(is_new ? add_state(slots, &whole, base) : XGR_OK);
  XGR_TRY(xgr_pte_slot_capture(slots, base));
  *out_value = emit_part(&slots->emitter, slots->items[base].value, &whole, &tensor);
  return slots->emitter.status;
}

static xgr_value_id emit_string(xgr_emitter* emitter, xgr_fb_string string) {
  return xgr_emit_constant(emitter, &(xgr_constant){.type.dtype = XGR_UINT8,
                                                    .shape = {1, {(int64_t)string.size}},
                                                    .bytes = {(const uint8_t*)string.text, string.size},
                                                    .borrow = true});
}

static xgr_value_id emit_literal(xgr_emitter* emitter, const xgr_pte_slot* slot) {
  switch (slot->kind) {
    case PTE_KernelTypes_Int:
      return xgr_emit_int(emitter, XGR_INT64, xgr_fb_int(slot->table, PTE_Int_int_val, sizeof(int64_t)));
    case PTE_KernelTypes_Bool:
      return xgr_emit_int(emitter, XGR_BOOL, xgr_fb_u8(slot->table, PTE_Bool_bool_val) != 0);
    case PTE_KernelTypes_Double:
      return xgr_emit_real(emitter, XGR_FLOAT64, xgr_fb_real(slot->table, PTE_Double_double_val, sizeof(double)));
    case PTE_KernelTypes_String:
      return emit_string(emitter, xgr_fb_string_field(slot->table, PTE_String_string_val));
    default:
      return xgr_emit_failure(emitter, XGR_UNSUPPORTED, "it is %s, where a tensor, a number or a string is needed",
                              xgr_pte_kind_name(slot->kind));
  }
}

/* Constants and views are made afresh in each scope that reads them, so that its weights can be packed. */
static xgr_status read_first(xgr_pte_slots* slots, uint32_t index) {
  xgr_pte_slot slot = slots->items[index];
  if (slot.is_lost) {
    return xgr_fail(slots->emitter.error, XGR_UNSUPPORTED, "it is read outside the cond, map or scan that writes it");
  }
  if (slot.kind == PTE_KernelTypes_Tensor) {
    XGR_TRY(read_unwritten(slots, index, &slot.value));
  } else {
    slot.value = emit_literal(&slots->emitter, &slot);
    XGR_TRY(xgr_pte_check(slots->file, slots->emitter.error));
    XGR_TRY(slots->emitter.status);
  }
  return slots->items[index].is_written ? XGR_OK : xgr_pte_slot_assign(slots, index, slot);
}

xgr_status xgr_pte_slot_read(xgr_pte_slots* slots, int64_t index, xgr_value_id* out_value) {
  const xgr_pte_slot* slot = NULL;
  XGR_TRY(xgr_pte_slot_at(slots, index, &slot));
  if (slot->is_written) {
    XGR_TRY(xgr_pte_slot_capture(slots, (uint32_t)index));
  } else if (slot->value == XGR_NO_VALUE || slot->depth < xgr_pte_depth(slots)) {
    XGR_TRY_IN(read_first(slots, (uint32_t)index), slots->emitter.error, "value %" PRId64, index);
  }
  *out_value = slot->value;
  return XGR_OK;
}

static xgr_status assign_written(xgr_pte_slots* slots, int64_t index, xgr_value_id value) {
  xgr_pte_slot slot = slots->items[index];
  slot.value = value;
  slot.is_written = true;
  slot.is_lost = false;
  return xgr_pte_slot_assign(slots, (uint32_t)index, slot);
}

static xgr_status conform(xgr_emitter* emitter, const xgr_pte_tensor* tensor, xgr_value_id value) {
  if (xgr_pte_tensor_has_contents(tensor) && !tensor->is_planned) {
    return xgr_fail(emitter->error, XGR_INVALID_MODEL, "it is a constant, and cannot be written");
  }
  const xgr_array given = xgr_emitted(emitter, value);
  if (given.dtype != tensor->dtype || given.shape.rank != tensor->sizes.rank ||
      (tensor->is_static && !xgr_shapes_may_match(&given.shape, &tensor->sizes))) {
    return xgr_fail(emitter->error, XGR_INVALID_MODEL, "it is declared as %s%s, but is given %s%s",
                    xgr_dtype_name(tensor->dtype), xgr_shape_text(&tensor->sizes).text, xgr_dtype_name(given.dtype),
                    xgr_shape_text(&given.shape).text);
  }
  return tensor->is_static ? xgr_graph_refine_shape(emitter->graph, value, &tensor->sizes, emitter->error) : XGR_OK;
}

xgr_status xgr_pte_slot_write(xgr_pte_slots* slots, int64_t index, xgr_value_id value) {
  xgr_error* error = slots->emitter.error;
  XGR_TRY(slots->emitter.status);
  xgr_pte_tensor tensor;
  XGR_TRY(xgr_pte_slot_tensor(slots, index, &tensor));
  XGR_TRY_IN(conform(&slots->emitter, &tensor, value), error, "value %" PRId64, index);
  XGR_TRY(assign_written(slots, index, value));
  XGR_TRY(note_place(slots, &tensor, (uint32_t)index));
  return update_state(slots, &tensor, value);
}

xgr_status xgr_pte_slot_write_scalar(xgr_pte_slots* slots, int64_t index, xgr_value_id value) {
  const xgr_pte_slot* slot = NULL;
  XGR_TRY(slots->emitter.status);
  XGR_TRY(xgr_pte_slot_at(slots, index, &slot));
  if (!xgr_pte_slot_is_number(slot)) {
    return xgr_fail(slots->emitter.error, XGR_INVALID_MODEL, "value %" PRId64 " is %s, and cannot take a number", index,
                    xgr_pte_kind_name(slot->kind));
  }
  return assign_written(slots, index, value);
}

xgr_status xgr_pte_slot_receive(xgr_pte_slots* slots, int64_t index, xgr_value_id value) {
  const bool is_tensor = slots->items[index].kind == PTE_KernelTypes_Tensor;
  if (!is_tensor && xgr_emitted(&slots->emitter, value).shape.rank != 0) {
    return xgr_fail(slots->emitter.error, XGR_INVALID_MODEL, "value %" PRId64 " is not a tensor, but is given one",
                    index);
  }
  return is_tensor ? xgr_pte_slot_write(slots, index, value) : xgr_pte_slot_write_scalar(slots, index, value);
}

bool xgr_pte_slot_is_number(const xgr_pte_slot* slot) {
  return slot->kind == PTE_KernelTypes_Int || slot->kind == PTE_KernelTypes_Bool ||
         slot->kind == PTE_KernelTypes_Double;
}

xgr_status xgr_pte_slot_move(xgr_pte_slots* slots, int64_t from, int64_t to) {
  const xgr_pte_slot* source = NULL;
  const xgr_pte_slot* target = NULL;
  XGR_TRY(xgr_pte_slot_at(slots, from, &source));
  XGR_TRY(xgr_pte_slot_at(slots, to, &target));
  if (target->kind == PTE_KernelTypes_Tensor) {
    xgr_pte_tensor tensor;
    XGR_TRY(xgr_pte_slot_tensor(slots, from, &tensor));
  } else if (source->kind != PTE_KernelTypes_Tensor && !xgr_pte_slot_is_number(source)) {
    return xgr_pte_slot_assign(slots, (uint32_t)to,
                               (xgr_pte_slot){.kind = source->kind, .table = source->table, .value = XGR_NO_VALUE});
  }
  xgr_value_id value = XGR_NO_VALUE;
  XGR_TRY(xgr_pte_slot_read(slots, from, &value));
  if (target->kind != PTE_KernelTypes_Tensor) {
    XGR_TRY(xgr_pte_slot_assign(slots, (uint32_t)to, *source));
  }
  return xgr_pte_slot_receive(slots, to, value);
}
