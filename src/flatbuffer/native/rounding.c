#include "flatbuffer/native/rounding.h"

#include <float.h>
#include <string.h>

#include "flatbuffer/native/fields.h"
#include "operators/compose/compose.h"

static bool is_none(xgr_fb_table node, uint32_t index) {
  return xgr_native_argument_at(node, index).kind == NPTG_ArgumentValue_NoneArg;
}

static bool is_int_or_none(xgr_fb_table node, uint32_t index, int64_t number) {
  const xgr_native_argument argument = xgr_native_argument_at(node, index);
  return is_none(node, index) || (argument.kind == NPTG_ArgumentValue_IntArg &&
                                  xgr_fb_int(argument.table, NPTG_IntArg_value, sizeof number) == number);
}

/* The type is argument `first`, and the two ends follow. */
static bool fills_int8(xgr_fb_table node, uint32_t first) {
  const xgr_native_argument type = xgr_native_argument_at(node, first);
  return type.kind == NPTG_ArgumentValue_ScalarTypeArg &&
         xgr_fb_u8(type.table, NPTG_ScalarTypeArg_value) == NPTG_ScalarType_CHAR &&
         is_int_or_none(node, first + 1, INT8_MIN) && is_int_or_none(node, first + 2, INT8_MAX);
}

static bool has_rows_as_blocks(xgr_fb_table node, uint32_t index, const xgr_shape* shape) {
  const xgr_native_argument block = xgr_native_argument_at(node, index);
  if (block.kind != NPTG_ArgumentValue_IntListArg) {
    return false;
  }
  const xgr_fb_vector sizes = xgr_fb_vector_field(block.table, NPTG_IntListArg_values, sizeof(int64_t));
  bool holds = sizes.count == shape->rank && xgr_shape_back(shape, 1) > 1;
  for (uint32_t i = 0; holds && i < sizes.count; i++) {
    holds = xgr_fb_int_at(sizes, i) == (i + 1 < sizes.count ? 1 : shape->dims[i]);
  }
  return holds;
}

/* A least scale this small changes only rows whose numbers are all below 2e-5. */
static bool chooses_as_the_ir(xgr_fb_table node, const xgr_shape* shape) {
  enum { MAPPING = 1, BLOCK, TYPE, LEAST_SCALE = 6 };
  const xgr_native_argument mapping = xgr_native_argument_at(node, MAPPING);
  const xgr_native_argument least = xgr_native_argument_at(node, LEAST_SCALE);
  return mapping.kind == NPTG_ArgumentValue_StringArg &&
         xgr_fb_string_is(xgr_fb_string_field(mapping.table, NPTG_StringArg_value), "ASYMMETRIC") &&
         has_rows_as_blocks(node, BLOCK, shape) && fills_int8(node, TYPE) &&
         (is_none(node, LEAST_SCALE) ||
          (least.kind == NPTG_ArgumentValue_FloatArg &&
           (float)xgr_fb_real(least.table, NPTG_FloatArg_value, sizeof(double)) < 1.01F * FLT_EPSILON));
}

static bool plays(const xgr_native_value* value, xgr_rounding_part part, xgr_value_id rounded) {
  return value != NULL && value->part == part && value->rounded == rounded;
}

/* Whether a call that quantises or dequantises has what was chosen for the rows of `x`. */
static bool maps_rows(xgr_native_scope* scope, xgr_fb_table node, xgr_value_id x) {
  enum { BLOCK = 1, SCALES, ZEROS, TYPE };
  const xgr_shape shape = xgr_emitted(&scope->emitter, x).shape;
  return plays(xgr_native_tensor_argument(scope, node, SCALES), XGR_ROW_SCALES, x) &&
         plays(xgr_native_tensor_argument(scope, node, ZEROS), XGR_ROW_ZEROS, x) &&
         has_rows_as_blocks(node, BLOCK, &shape) && fills_int8(node, TYPE);
}

static void give_part(xgr_native_value* value, xgr_rounding_part part, xgr_value_id rounded) {
  value->part = part;
  value->rounded = rounded;
}

void xgr_native_note_rounding(xgr_native_scope* scope, xgr_fb_table node, const char* operator_name,
                              xgr_native_value* const* results, size_t count) {
  const xgr_native_value* input = xgr_native_tensor_argument(scope, node, 0);
  if (input == NULL || input->value == XGR_NO_VALUE || count == 0) {
    return;
  }
  const xgr_array x = xgr_emitted(&scope->emitter, input->value);
  const xgr_dtype made = xgr_emitted_dtype(&scope->emitter, results[0]->value);
  if (strcmp(operator_name, "torchao::choose_qparams_affine") == 0 && count == 2 && x.dtype == XGR_FLOAT32 &&
      made == XGR_FLOAT32 && chooses_as_the_ir(node, &x.shape)) {
    give_part(results[0], XGR_ROW_SCALES, input->value);
    give_part(results[1], XGR_ROW_ZEROS, input->value);
  } else if (strcmp(operator_name, "torchao::quantize_affine") == 0 && maps_rows(scope, node, input->value)) {
    give_part(results[0], XGR_ROW_LEVELS, input->value);
  } else if (strcmp(operator_name, "torchao::dequantize_affine") == 0 && input->part == XGR_ROW_LEVELS &&
             made == XGR_FLOAT32 && maps_rows(scope, node, input->rounded)) {
    give_part(results[0], XGR_ROUNDED_ROWS, input->rounded);
  }
}

xgr_status xgr_native_integer_operands(xgr_native_scope* scope, xgr_fb_table linear, xgr_value_id* out_operands) {
  static const xgr_quantization per_row = {.struct_size = sizeof per_row, .kind = XGR_QUANTIZED_PER_ROW, .row_rank = 1};
  const xgr_native_value* x = xgr_native_tensor_argument(scope, linear, 0);
  xgr_native_value* weight = xgr_native_tensor_argument(scope, linear, 1);
  out_operands[0] = out_operands[1] = XGR_NO_VALUE;
  if (x == NULL || weight == NULL || x->part != XGR_ROUNDED_ROWS || !weight->is_constant) {
    return XGR_OK;
  }
  if (weight->nibbles == XGR_NO_VALUE) {
    xgr_native_meta meta;
    XGR_TRY(xgr_native_describe(scope, weight, &meta));
    weight->nibbles = xgr_native_emit_nibbles(&scope->emitter, scope->data, weight->key, &meta);
  }
  if (weight->nibbles != XGR_NO_VALUE) {
    out_operands[0] = xgr_emit_node(&scope->emitter, &(xgr_node_spec){.op = &xgr_op_convert,
                                                                      XGR_INPUTS(x->rounded),
                                                                      .output_types = &(xgr_type){XGR_INT8, &per_row}});
    out_operands[1] = weight->nibbles;
  }
  return scope->emitter.status;
}
