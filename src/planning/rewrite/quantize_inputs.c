/* The option `quantize_inputs`: weights of 4 bits that a model multiplies as floats get the product of integers. */
#include "planning/rewrite/match.h"
#include "planning/rewrite/rules.h"

enum { BITS = 4, ZERO_POINT = 8, SMALLEST_BLOCK = 32 };

/* Whether its bytes are those of a uint4 constant with a scale for each block. */
static bool is_plain_nibbles(const xgr_array* weight) {
  const xgr_storage* storage = xgr_array_storage(weight);
  if (storage == NULL || weight->shape.rank != 2 || xgr_array_count(weight) == 0) {
    return false;
  }
  const xgr_stretch_form* form = &storage->form;
  const xgr_dtype scales = storage->outer[XGR_SCALES].dtype;
  return form->bits == BITS && form->zero_point == ZERO_POINT && storage->group % SMALLEST_BLOCK == 0 &&
         form->entries[XGR_ZEROS] == XGR_DTYPE_NONE && form->entries[XGR_OFFSETS] == XGR_DTYPE_NONE &&
         (scales == XGR_FLOAT32 || scales == XGR_BFLOAT16) && weight->is_borrowed;
}

bool xgr_quantize_input(xgr_rewriter* rewriter, const xgr_node* node) {
  static const xgr_quantization per_row = {.struct_size = sizeof per_row, .kind = XGR_QUANTIZED_PER_ROW, .row_rank = 1};
  const xgr_target* target = &rewriter->options->target;
  if (!target->quantizes_inputs || !xgr_target_takes_our_integer_products(target) || node->op != &xgr_op_linear ||
      !xgr_is_float32(rewriter, node->inputs[0]) || !xgr_is_float32(rewriter, node->outputs[0]) ||
      !is_plain_nibbles(xgr_rewriter_array(rewriter, node->inputs[XGR_WEIGHT]))) {
    return false;
  }
  const xgr_array weight = *xgr_rewriter_array(rewriter, node->inputs[XGR_WEIGHT]);
  const xgr_storage* storage = xgr_array_storage(&weight);
  const xgr_quantization blocks = {.struct_size = sizeof blocks,
                                   .kind = XGR_QUANTIZED_PER_BLOCK,
                                   .zero_point = ZERO_POINT,
                                   .block_size = (uint32_t)storage->group,
                                   .scales_dtype = storage->outer[XGR_SCALES].dtype,
                                   .scales = storage->outer[XGR_SCALES].bytes.data,
                                   .scale_count = (size_t)xgr_array_count(&weight) / storage->group};
  xgr_emitter* e = &rewriter->emitter;
  const xgr_value_id nibbles = xgr_emit_constant(e, &(xgr_constant){.type = {XGR_UINT4, &blocks},
                                                                    .shape = weight.shape,
                                                                    .bytes = {weight.data, xgr_array_size(&weight)},
                                                                    .borrow = true});
  const xgr_value_id levels = xgr_emit_node(
      e, &(xgr_node_spec){
             .op = &xgr_op_convert, XGR_INPUTS(node->inputs[0]), .output_types = &(xgr_type){XGR_INT8, &per_row}});
  xgr_node product = *node;
  product.inputs = (xgr_value_id[]){levels, nibbles, xgr_node_input(node, XGR_BIAS)};
  return xgr_replace(rewriter, node->outputs[0], xgr_emit_like(rewriter, &product));
}
