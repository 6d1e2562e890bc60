#include "flatbuffer/native/call.h"

#include <inttypes.h>
#include <string.h>

#include "flatbuffer/aten/translate.h"
#include "flatbuffer/native/fields.h"
#include "flatbuffer/native/rounding.h"
#include "flatbuffer/pte/fields.h"

static xgr_error* error_of(const xgr_native_call* call) { return call->scope->emitter.error; }
static xgr_allocator allocator_of(const xgr_native_call* call) { return call->scope->region.allocator; }

/* Adds records that are None. They lie side by side, from the former count on. */
static xgr_status add_records(xgr_native_call* call, size_t count) {
  if (count > XGR_MAX_NODE_ARITY - call->records.count) {
    return xgr_fail(error_of(call), XGR_LIMIT_EXCEEDED, "it has more arguments and items than the limit of %u",
                    XGR_MAX_NODE_ARITY);
  }
  XGR_TRY(xgr_native_count_items(call->scope, count));
  for (size_t i = 0; i < count; i++) {
    const xgr_aten_record record = {.index = call->first_index + (int64_t)call->records.count,
                                    .kind = PTE_KernelTypes_Null,
                                    .input = XGR_NO_OPERAND,
                                    .output = XGR_NO_OPERAND};
    if (!XGR_VECTOR_PUSH(allocator_of(call), &call->records, record) ||
        !XGR_VECTOR_PUSH(allocator_of(call), &call->values, XGR_NO_VALUE)) {
      return xgr_out_of_memory(error_of(call));
    }
  }
  return XGR_OK;
}

static xgr_status add_bytes(xgr_native_call* call, const void* data, size_t size) {
  if (!XGR_VECTOR_RESERVE(allocator_of(call), &call->bytes, call->bytes.count + size + 1)) {
    return xgr_out_of_memory(error_of(call));
  }
  if (size > 0) {
    memcpy(call->bytes.items + call->bytes.count, data, size);
  }
  call->bytes.count += size;
  return XGR_OK;
}

static xgr_fb_vector next_indices(const xgr_native_call* call, size_t count) {
  return (xgr_fb_vector){NULL, call->bytes.count, (uint32_t)count, sizeof(int64_t)};
}

static xgr_status add_indices(xgr_native_call* call, size_t first, size_t count) {
  for (size_t i = first; i < first + count; i++) {
    XGR_TRY(add_bytes(call, &call->records.items[i].index, sizeof(int64_t)));
  }
  return XGR_OK;
}

static xgr_status set_list(xgr_native_call* call, size_t at, uint8_t kind, size_t first, size_t count) {
  call->records.items[at].kind = kind;
  call->records.items[at].items = next_indices(call, count);
  return add_indices(call, first, count);
}

/* A string, or a list of floats or bools. */
static xgr_status set_literals(xgr_native_call* call, size_t at, uint8_t kind, xgr_fb_table table, uint32_t size) {
  const xgr_fb_vector items = xgr_fb_vector_field(table, NPTG_StringArg_value, size);
  const xgr_bytes bytes = xgr_fb_vector_bytes(items);
  XGR_TRY(xgr_native_count_items(call->scope, items.count));
  call->records.items[at].kind = kind;
  call->records.items[at].items = (xgr_fb_vector){NULL, call->bytes.count, items.count, size};
  return add_bytes(call, bytes.data, bytes.size);
}

static xgr_status declare_tensor(xgr_native_call* call, size_t at, const xgr_native_value* value) {
  xgr_native_meta meta;
  XGR_TRY(xgr_native_describe(call->scope, value, &meta));
  xgr_aten_record* record = &call->records.items[at];
  record->kind = PTE_KernelTypes_Tensor;
  record->declared = meta.tensor;
  record->declared.dtype = meta.quantization.present ? xgr_native_decoded_dtype(&meta) : meta.tensor.dtype;
  return XGR_OK;
}

static bool is_operator(const xgr_native_call* call, const char* name) {
  return strcmp(call->target.row->name, name) == 0;
}

static bool takes_stored_weight(const xgr_native_call* call, size_t at) {
  return (at == 1 && is_operator(call, "aten::linear.out")) || (at == 0 && is_operator(call, "aten::embedding.out"));
}

static xgr_status set_tensor(xgr_native_call* call, size_t at, xgr_fb_string name) {
  xgr_native_value* value = NULL;
  xgr_value_id* contents = &call->values.items[at];
  XGR_TRY(xgr_native_find(call->scope, name, &value));
  XGR_TRY(declare_tensor(call, at, value));
  return *contents != XGR_NO_VALUE       ? XGR_OK
         : takes_stored_weight(call, at) ? xgr_native_read_stored(call->scope, value, contents)
                                         : xgr_native_read(call->scope, value, contents);
}

static xgr_status set_number(xgr_native_call* call, size_t at, uint8_t kind, xgr_native_argument argument) {
  call->records.items[at].kind = kind;
  return xgr_native_read_argument(call->scope, argument, &call->values.items[at]);
}

static xgr_status set_int_item(xgr_native_call* call, size_t at, int64_t number, xgr_fb_string reference) {
  xgr_native_scope* scope = call->scope;
  call->records.items[at].kind = PTE_KernelTypes_Int;
  if (reference.size == 0) {
    call->values.items[at] = xgr_emit_int(&scope->emitter, XGR_INT64, number);
    return scope->emitter.status;
  }
  xgr_native_value* value = NULL;
  XGR_TRY(xgr_native_find(scope, reference, &value));
  call->values.items[at] = value->value;
  return !value->meta.present ? XGR_OK
                              : xgr_fail(error_of(call), XGR_INVALID_MODEL,
                                         "'%.*s' is a tensor, where a size is needed", XGR_FB_TEXT(reference));
}

static xgr_status set_ints(xgr_native_call* call, size_t at, xgr_fb_table table) {
  const xgr_fb_vector numbers = xgr_fb_vector_field(table, NPTG_IntListArg_values, sizeof(int64_t));
  const xgr_fb_vector references = xgr_fb_vector_field(table, NPTG_IntListArg_refs, XGR_FB_REFERENCE);
  const size_t first = call->records.count;
  XGR_TRY(add_records(call, numbers.count));
  for (uint32_t i = 0; i < numbers.count; i++) {
    XGR_TRY(set_int_item(call, first + i, xgr_fb_int_at(numbers, i),
                         references.count > 0 ? xgr_fb_string_at(references, i) : (xgr_fb_string){"", 0}));
  }
  return set_list(call, at, PTE_KernelTypes_IntList, first, numbers.count);
}

static xgr_status set_tensors(xgr_native_call* call, size_t at, xgr_fb_table table, bool are_optional) {
  const xgr_fb_vector names = xgr_fb_vector_field(table, NPTG_TensorListArg_names, XGR_FB_REFERENCE);
  const size_t first = call->records.count;
  XGR_TRY(add_records(call, names.count));
  for (uint32_t i = 0; i < names.count; i++) {
    if (!are_optional || xgr_fb_uint_at(xgr_fb_vector_field(table, NPTG_OptionalTensorListArg_has_value, 1), i) != 0) {
      XGR_TRY(set_tensor(call, first + i, xgr_fb_string_at(names, i)));
    }
  }
  return set_list(call, at, PTE_KernelTypes_TensorList, first, names.count);
}

static xgr_status set_argument(xgr_native_call* call, uint32_t at) {
  const xgr_native_argument argument = xgr_native_argument_at(call->node, at);
  if (argument.is_changed) {
    call->records.items[at].is_changed = true;
    call->records.items[at].output = 0;
  }
  switch (argument.kind) {
    case NPTG_ArgumentValue_NoneArg:
      return XGR_OK;
    case NPTG_ArgumentValue_TensorArg:
      return set_tensor(call, at, xgr_fb_string_field(argument.table, NPTG_TensorArg_name));
    case NPTG_ArgumentValue_IntArg:
    case NPTG_ArgumentValue_ScalarTypeArg:
      return set_number(call, at, PTE_KernelTypes_Int, argument);
    case NPTG_ArgumentValue_FloatArg:
      return set_number(call, at, PTE_KernelTypes_Double, argument);
    case NPTG_ArgumentValue_BoolArg:
      return set_number(call, at, PTE_KernelTypes_Bool, argument);
    case NPTG_ArgumentValue_StringArg:
      return set_literals(call, at, PTE_KernelTypes_String, argument.table, 1);
    case NPTG_ArgumentValue_FloatListArg:
      return set_literals(call, at, PTE_KernelTypes_DoubleList, argument.table, sizeof(double));
    case NPTG_ArgumentValue_BoolListArg:
      return set_literals(call, at, PTE_KernelTypes_BoolList, argument.table, 1);
    case NPTG_ArgumentValue_IntListArg:
      return set_ints(call, at, argument.table);
    case NPTG_ArgumentValue_TensorListArg:
    case NPTG_ArgumentValue_OptionalTensorListArg:
      return set_tensors(call, at, argument.table, argument.kind == NPTG_ArgumentValue_OptionalTensorListArg);
    default:
      return xgr_fail(error_of(call), XGR_UNSUPPORTED, "it has the tag %u, which this operator does not take",
                      argument.kind);
  }
}

static xgr_status add_result(xgr_native_call* call, xgr_fb_string name, uint8_t kind) {
  static const uint8_t numbers[] = {[NPTG_OutputValueKind_INT] = PTE_KernelTypes_Int,
                                    [NPTG_OutputValueKind_BOOL] = PTE_KernelTypes_Bool,
                                    [NPTG_OutputValueKind_FLOAT] = PTE_KernelTypes_Double};
  if (kind > NPTG_OutputValueKind_FLOAT) {
    return xgr_fail(error_of(call), XGR_UNSUPPORTED, "a result is of the unknown kind %u", kind);
  }
  xgr_native_value* value = NULL;
  XGR_TRY(xgr_native_declare(call->scope, name, &value));
  XGR_TRY(add_records(call, 1));
  xgr_aten_record* record = &call->records.items[call->records.count - 1];
  record->kind = numbers[kind];
  record->is_returned = true;
  record->output = 0;
  XGR_TRY(record->kind == 0 ? declare_tensor(call, call->records.count - 1, value) : XGR_OK);
  record->declared.dtype = call->result_dtype != XGR_DTYPE_NONE ? call->result_dtype : record->declared.dtype;
  return XGR_VECTOR_PUSH(allocator_of(call), &call->results, value) ? XGR_OK : xgr_out_of_memory(error_of(call));
}

static xgr_status add_results(xgr_native_call* call, bool* out_is_list) {
  const xgr_fb_vector outputs = xgr_fb_vector_field(call->node, NPTG_Node_outputs, XGR_FB_REFERENCE);
  call->first_result = call->records.count;
  for (uint32_t i = 0; i < outputs.count; i++) {
    const xgr_fb_table output = xgr_fb_table_at(outputs, i);
    const uint8_t kind = xgr_fb_u8(output, NPTG_Output_kind);
    const xgr_fb_vector names = xgr_fb_vector_field(output, NPTG_Output_names, XGR_FB_REFERENCE);
    *out_is_list = kind == NPTG_OutputValueKind_TENSOR_LIST;
    XGR_TRY(*out_is_list ? XGR_OK : add_result(call, xgr_fb_string_field(output, NPTG_Output_name), kind));
    for (uint32_t k = 0; *out_is_list && k < names.count; k++) {
      XGR_TRY(add_result(call, xgr_fb_string_at(names, k), NPTG_OutputValueKind_TENSOR));
    }
  }
  return XGR_OK;
}

/* A list is one out. Several outs are returned as a list. */
static xgr_status list_arguments(xgr_native_call* call, size_t argument_count, xgr_fb_vector* out_arguments) {
  bool is_list = false;
  XGR_TRY(add_results(call, &is_list));
  size_t returned = call->first_result;
  if (is_list || call->results.count != 1) {
    returned = call->records.count;
    XGR_TRY(add_records(call, 1));
    XGR_TRY(set_list(call, returned, PTE_KernelTypes_TensorList, call->first_result, call->results.count));
  }
  const size_t out_count = is_list ? 1 : call->results.count;
  *out_arguments = next_indices(call, argument_count + out_count + 1);
  XGR_TRY(add_indices(call, 0, argument_count));
  XGR_TRY(add_indices(call, is_list ? returned : call->first_result, out_count));
  return add_indices(call, returned, 1);
}

xgr_status xgr_native_call_translate(xgr_native_call* call) {
  xgr_native_scope* scope = call->scope;
  call->target = xgr_native_find_target(xgr_fb_string_field(call->node, NPTG_Node_target));
  const uint32_t count = xgr_fb_vector_field(call->node, NPTG_Node_inputs, XGR_FB_REFERENCE).count;
  call->first_index = (int64_t)scope->emitter.graph->values.count + *scope->items_read; /* It seeds random numbers. */
  XGR_TRY(add_records(call, count));
  if (call->target.row == NULL) {
    return xgr_fail(error_of(call), XGR_UNSUPPORTED, "xgr lacks this operator");
  }
  if (count >= 2 && is_operator(call, "aten::linear.out")) {
    XGR_TRY(xgr_native_integer_operands(scope, call->node, call->values.items));
  }
  for (uint32_t i = 0; i < count; i++) {
    XGR_TRY_IN(set_argument(call, i), error_of(call), "argument %" PRIu32, i);
  }
  xgr_aten_recording recording = {.row = call->target.row};
  XGR_TRY(list_arguments(call, count, &recording.arguments));
  XGR_TRY(xgr_fb_check(call->node.reader, "the graph", error_of(call)));
  recording.bytes = (xgr_bytes){call->bytes.items, call->bytes.count};
  recording.records = call->records.items;
  recording.count = call->records.count;
  return xgr_aten_translate_recording(&scope->emitter, &recording, call->values.items);
}

void xgr_native_call_free(xgr_native_call* call) {
  xgr_free(allocator_of(call), call->results.items);
  xgr_free(allocator_of(call), call->records.items);
  xgr_free(allocator_of(call), call->values.items);
  xgr_free(allocator_of(call), call->bytes.items);
}
