/* A call lists the arguments of the operator's schema, outs last, and then once more what it returns: a tensor, or a
 * list of all its outs. That is the only sign of where the outs begin. */
#include "flatbuffer/method/user_call.h"

#include <string.h>

#include "core/elements.h"
#include "flatbuffer/aten/aten.h"
#include "flatbuffer/pte/fields.h"
#include "operators/user/user.h"

const xgr_operator* xgr_pte_find_user_operator(const xgr_pte_backends* backends, const char* name) {
  for (size_t i = 0; i < backends->operator_count; i++) {
    if (strcmp(backends->operators[i].name, name) == 0) {
      return &backends->operators[i];
    }
  }
  return NULL;
}

enum { MOST = XGR_MAX_USER_OPERANDS, NO_SLOT = -1 };

typedef struct slot_list {
  int64_t items[MOST];
  uint32_t count;
} slot_list;

typedef struct operand_source {
  xgr_value_id value; /* XGR_NO_VALUE for None and a list. */
  int64_t slot;
  uint32_t argument; /* That it is, or is an item of. */
} operand_source;

typedef struct decoder {
  xgr_pte_slots* slots;
  xgr_error* error;
  const xgr_operator* registered;
  xgr_fb_vector arguments;
  xgr_user_params params;
  xgr_user_operand operands[MOST];
  operand_source sources[MOST];
  slot_list written; /* One for each output. */
  uint32_t changed_inputs[MOST];
  xgr_value_id inputs[MOST];
  uint32_t input_count;
} decoder;

static bool has_bit(uint64_t mask, uint32_t argument) { return argument < 64 && (mask >> argument & 1U) != 0; }

static xgr_status check_room(const decoder* self, size_t count) {
  return count <= MOST ? XGR_OK
                       : xgr_fail(self->error, XGR_LIMIT_EXCEEDED,
                                  "it has more arguments, items and outs than the limit of %u", XGR_MAX_USER_OPERANDS);
}

static bool lists_tensors(const xgr_pte_slot* slot) {
  return slot->kind == PTE_KernelTypes_TensorList || slot->kind == PTE_KernelTypes_OptionalTensorList;
}

/* The argument if it is a tensor, its items if it is a list of them, and else nothing. */
static xgr_status tensors_of(const decoder* self, uint32_t argument, slot_list* out_list) {
  const xgr_pte_slot* slot = NULL;
  out_list->items[0] = xgr_fb_int_at(self->arguments, argument);
  XGR_TRY(xgr_pte_slot_at(self->slots, out_list->items[0], &slot));
  const xgr_fb_vector items = lists_tensors(slot) ? xgr_aten_slot_items(slot) : (xgr_fb_vector){0};
  XGR_TRY(check_room(self, items.count));
  for (uint32_t i = 0; i < items.count; i++) {
    out_list->items[i] = xgr_fb_int_at(items, i);
  }
  out_list->count = slot->kind == PTE_KernelTypes_Tensor ? 1 : items.count;
  return XGR_OK;
}

/* Takes arguments off the end for as long as they are what is returned. One that the operator changes is no out. */
static xgr_status find_outs(decoder* self) {
  slot_list* returned = &self->written;
  uint32_t end = self->arguments.count - 1;
  const xgr_pte_slot* last = NULL;
  XGR_TRY(xgr_pte_slot_at(self->slots, xgr_fb_int_at(self->arguments, end), &last));
  if (last->kind != PTE_KernelTypes_Tensor && last->kind != PTE_KernelTypes_Null && !lists_tensors(last)) {
    return xgr_fail(self->error, XGR_UNSUPPORTED, "it returns %s, and a registered operator can return only tensors",
                    xgr_pte_kind_name(last->kind));
  }
  XGR_TRY(tensors_of(self, end, returned));
  for (uint32_t left = returned->count;
       left > 0 && end > 0 && !has_bit(self->registered->changed_arguments, end - 1);) {
    slot_list out;
    XGR_TRY(tensors_of(self, end - 1, &out));
    if (out.count == 0 || out.count > left ||
        memcmp(out.items, &returned->items[left - out.count], out.count * sizeof out.items[0]) != 0) {
      break;
    }
    left -= out.count;
    end--;
  }
  self->params.argument_count = self->params.operand_count = end;
  return check_room(self, (size_t)end + returned->count);
}

static xgr_status read_slot(decoder* self, uint32_t index, const xgr_pte_slot* slot) {
  operand_source* source = &self->sources[index];
  if (slot->kind == PTE_KernelTypes_Null) {
    return XGR_OK;
  }
  XGR_TRY(xgr_pte_slot_read(self->slots, source->slot, &source->value));
  const xgr_dtype dtype = xgr_emitted(&self->slots->emitter, source->value).dtype;
  self->operands[index].kind = slot->kind == PTE_KernelTypes_Tensor   ? XGR_ARGUMENT_TENSOR
                               : slot->kind == PTE_KernelTypes_String ? XGR_ARGUMENT_STRING
                               : dtype == XGR_BOOL                    ? XGR_ARGUMENT_BOOL
                               : xgr_dtype_is_integer(dtype)          ? XGR_ARGUMENT_INT
                                                                      : XGR_ARGUMENT_FLOAT;
  return xgr_dtype_is_real(dtype) || !xgr_pte_slot_is_number(slot)
             ? XGR_OK
             : xgr_fail(self->error, XGR_UNSUPPORTED, "a number cannot be %s", xgr_dtype_name(dtype));
}

/* Lists of floats and of bools hold their items, and the others hold indices of values. */
static xgr_status read_item(decoder* self, uint32_t index, const xgr_pte_slot* list, uint32_t item) {
  xgr_emitter* emitter = &self->slots->emitter;
  const xgr_fb_vector items = xgr_aten_slot_items(list);
  operand_source* source = &self->sources[index];
  if (list->kind == PTE_KernelTypes_DoubleList) {
    self->operands[index].kind = XGR_ARGUMENT_FLOAT;
    source->value = xgr_emit_real(emitter, XGR_FLOAT64, xgr_fb_real_at(items, item));
  } else if (list->kind == PTE_KernelTypes_BoolList) {
    self->operands[index].kind = XGR_ARGUMENT_BOOL;
    source->value = xgr_emit_int(emitter, XGR_BOOL, xgr_fb_uint_at(items, item) != 0);
  } else if ((source->slot = xgr_fb_int_at(items, item)) != NO_SLOT) {
    const xgr_pte_slot* slot = NULL;
    XGR_TRY(xgr_pte_slot_at(self->slots, source->slot, &slot));
    return read_slot(self, index, slot);
  }
  return emitter->status;
}

static xgr_status read_argument(decoder* self, uint32_t argument) {
  const xgr_pte_slot* slot = NULL;
  self->sources[argument] = (operand_source){XGR_NO_VALUE, xgr_fb_int_at(self->arguments, argument), argument};
  XGR_TRY(xgr_pte_slot_at(self->slots, self->sources[argument].slot, &slot));
  if (slot->kind < PTE_KernelTypes_IntList) {
    return read_slot(self, argument, slot);
  }
  const xgr_user_operand list = {XGR_ARGUMENT_LIST, self->params.operand_count, xgr_aten_slot_items(slot).count};
  XGR_TRY(check_room(self, (size_t)list.index + list.count + self->written.count));
  self->operands[argument] = list;
  self->params.operand_count += list.count;
  for (uint32_t i = 0; i < list.count; i++) {
    self->sources[list.index + i] = (operand_source){XGR_NO_VALUE, NO_SLOT, argument};
    XGR_TRY(read_item(self, list.index + i, slot, i));
  }
  return XGR_OK;
}

static void add_inputs(decoder* self, bool those_that_size) {
  for (uint32_t i = 0; i < self->params.operand_count; i++) {
    const operand_source* source = &self->sources[i];
    const bool sizes =
        self->operands[i].kind != XGR_ARGUMENT_TENSOR || has_bit(self->registered->sizing_arguments, source->argument);
    if (source->value != XGR_NO_VALUE && sizes == those_that_size) {
      self->operands[i].index = self->input_count;
      self->inputs[self->input_count++] = source->value;
    }
  }
}

static bool is_changed(const decoder* self, uint32_t operand) {
  return self->operands[operand].kind == XGR_ARGUMENT_TENSOR &&
         has_bit(self->registered->changed_arguments, self->sources[operand].argument);
}

/* An operator that works in place returns what it changes. That is one output, not two. */
static void list_outputs(decoder* self) {
  slot_list* written = &self->written;
  for (uint32_t i = 0; i < written->count; i++) {
    bool is_out = true;
    for (uint32_t k = 0; k < self->params.operand_count; k++) {
      is_out &= !is_changed(self, k) || self->sources[k].slot != written->items[i];
    }
    written->items[self->params.out_count] = written->items[i];
    self->params.out_count += is_out;
  }
  written->count = self->params.out_count;
  for (uint32_t k = 0; k < self->params.operand_count; k++) {
    if (is_changed(self, k)) {
      self->changed_inputs[written->count - self->params.out_count] = self->operands[k].index;
      written->items[written->count++] = self->sources[k].slot;
    }
  }
}

static xgr_status describe_outputs(const decoder* self, xgr_type* out_types, xgr_shape* out_shapes) {
  for (uint32_t i = 0; i < self->written.count; i++) {
    xgr_pte_tensor declared;
    XGR_TRY(xgr_pte_slot_tensor(self->slots, self->written.items[i], &declared));
    out_types[i] = (xgr_type){declared.dtype, NULL};
    out_shapes[i] = declared.sizes;
    for (uint32_t d = 0; !declared.is_static && d < declared.sizes.rank; d++) {
      out_shapes[i].dims[d] = XGR_UNKNOWN;
    }
    if (i < self->params.out_count && self->registered->shape == NULL && !xgr_shape_is_known(&out_shapes[i])) {
      return xgr_fail(self->error, XGR_UNSUPPORTED, "its output %u has a dynamic shape, so it needs a shape function",
                      i);
    }
  }
  return self->written.count > 0 ? XGR_OK
                                 : xgr_fail(self->error, XGR_UNSUPPORTED,
                                            "it returns no tensor, and was not registered as changing an argument");
}

static xgr_status append_node(decoder* self, const xgr_op* op) {
  xgr_graph* graph = self->slots->emitter.graph;
  const uint32_t count = self->written.count;
  xgr_user_params* params = &self->params;
  xgr_shape* shapes = xgr_region_allocate(&graph->region, count, sizeof *shapes);
  params->out_shapes = shapes;
  params->operands = xgr_region_copy(&graph->region, self->operands, params->operand_count * sizeof self->operands[0]);
  params->changed_inputs = xgr_region_copy(&graph->region, self->changed_inputs, count * sizeof(uint32_t));
  xgr_type types[MOST];
  const xgr_node_spec spec = {.op = xgr_region_copy(&graph->region, op, sizeof *op),
                              .params = params,
                              .inputs = self->inputs,
                              .input_count = self->input_count,
                              .output_count = count,
                              .output_types = types};
  if (shapes == NULL || params->operands == NULL || params->changed_inputs == NULL || spec.op == NULL) {
    return xgr_out_of_memory(self->error);
  }
  xgr_value_id outputs[MOST];
  XGR_TRY(describe_outputs(self, types, shapes));
  XGR_TRY(xgr_graph_append_node(graph, &spec, outputs, self->error));
  for (uint32_t i = 0; i < count; i++) {
    XGR_TRY_IN(xgr_pte_slot_write(self->slots, self->written.items[i], outputs[i]), self->error, "output %u", i);
  }
  return XGR_OK;
}

static xgr_status decode(decoder* self) {
  if (self->arguments.count == 0) {
    return xgr_fail(self->error, XGR_INVALID_MODEL, "it has no arguments");
  }
  XGR_TRY(find_outs(self));
  for (uint32_t i = 0; i < self->params.argument_count; i++) {
    XGR_TRY_IN(read_argument(self, i), self->error, "argument %u", i);
  }
  XGR_TRY(xgr_pte_check(self->slots->file, self->error));
  add_inputs(self, false);
  const xgr_op op = xgr_user_op(self->registered, self->input_count);
  add_inputs(self, true);
  list_outputs(self);
  return append_node(self, &op);
}

xgr_status xgr_pte_append_user_call(xgr_pte_slots* slots, const xgr_operator* registered, xgr_fb_vector arguments) {
  decoder self = {.slots = slots,
                  .error = slots->emitter.error,
                  .registered = registered,
                  .arguments = arguments,
                  .params.registered = registered};
  slots->emitter.graph->provenance.exported = registered->name;
  const xgr_status status = decode(&self);
  slots->emitter.graph->provenance.exported = NULL;
  XGR_TRY_IN(status, self.error, "%s", registered->name);
  return XGR_OK;
}
