/* Claims attention, and runs its score function. */
#include "runners/tuned/attention/attention.h"

#include <string.h>

#include "core/elements.h"
#include "kernels/rows/maps.h"
#include "runners/rows/compiler.h"
#include "runners/rows/function_of.h"

/* A mask that is known to be this small is made once for all the heads and layers. Any other is never made: each tile
 * computes its own part, so that memory grows only with the number of tokens. */
enum { LARGEST_MADE_MASK = 512 * 512 };

void xgr_apply_score_function(const xgr_call* call, const xgr_score_block* block) {
  const xgr_score_function* function = call->fusion;
  if (function == NULL || block->rows == 0 || block->columns == 0) {
    return;
  }
  const xgr_row_formula* formula = function->formula;
  const xgr_array scores = {.dtype = XGR_FLOAT32, .data = block->scores};
  xgr_row_source sources[XGR_ROW_MOST_SOURCES];
  for (uint32_t k = 0; k < formula->source_count; k++) {
    sources[k] = (xgr_row_source){.array = &scores, .stride = (int64_t)block->stride, .step = 1};
    if (k != function->scores) {
      const xgr_array* array = sources[k].array = call->inputs[function->first_input + k];
      for (uint32_t d = 0; d < XGR_SCORE_RANK; d++) {
        sources[k].offset += block->first[d] * xgr_mapped_stride(array, &formula->maps[k], d);
      }
      sources[k].stride = xgr_mapped_stride(array, &formula->maps[k], block->row_dim);
      sources[k].step = xgr_mapped_stride(array, &formula->maps[k], block->column_dim);
    }
  }
  (void)xgr_run_row_block(&formula->program, sources, (xgr_row_target){&scores, 0, (int64_t)block->stride}, block->rows,
                          block->columns);
}

static bool function_varies(const xgr_call* call, uint32_t dim) {
  const xgr_score_function* function = call->fusion;
  bool varies = false;
  for (uint32_t k = 0; k < function->formula->source_count; k++) {
    varies |= k != function->scores &&
              xgr_mapped_stride(call->inputs[function->first_input + k], &function->formula->maps[k], dim) != 0;
  }
  return varies;
}

/* One past the last key that the row at `index` may see, or `least` if that is more. */
static size_t end_of_visible_keys(const xgr_call* call, const int64_t* index, size_t end, size_t least) {
  float scores[XGR_SPAN_KEYS];
  while (end > least) {
    const size_t first = end - xgr_min_size(end - least, XGR_SPAN_KEYS);
    memset(scores, 0, sizeof scores);
    xgr_apply_score_function(call, &(xgr_score_block){{index[0], index[1], index[2], (int64_t)first},
                                                      XGR_QUERY_DIM,
                                                      XGR_KEY_DIM,
                                                      1,
                                                      end - first,
                                                      scores,
                                                      XGR_SPAN_KEYS});
    for (; end > first; end--) {
      if (scores[end - 1 - first] != -INFINITY) {
        return end;
      }
    }
  }
  return least;
}

size_t xgr_keys_in_use(const xgr_attention* a) {
  const xgr_call* call = a->call;
  const xgr_score_function* function = call->fusion;
  const size_t count = (size_t)xgr_attention_keys_of_row(a, a->rows - 1);
  if (function == NULL || !function->only_masks) {
    return count;
  }
  const int64_t batches = function_varies(call, XGR_BATCH_DIM) ? a->batch : 1;
  const int64_t heads = function_varies(call, XGR_HEAD_DIM) ? a->heads : 1;
  const int64_t rows = function_varies(call, XGR_QUERY_DIM) ? a->rows : 1;
  size_t end = 0;
  for (int64_t i = batches * heads * rows; i-- > 0;) {
    end = end_of_visible_keys(call, (const int64_t[]){i / rows / heads, i / rows % heads, i % rows}, count, end);
  }
  return end;
}

xgr_cache_rows xgr_cache_rows_of(const xgr_call* call, uint32_t operand, int64_t batch, int64_t group, int64_t row) {
  const xgr_array* array = call->inputs[operand];
  const xgr_array* scales = xgr_call_input(call, xgr_scales_input(operand));
  xgr_cache_rows rows = {.dtype = array->dtype,
                         .data = (const char*)array->data +
                                 xgr_attention_offset(array, batch, group, row) * (int64_t)xgr_dtype_size(array->dtype),
                         .stride = array->strides[2],
                         .group_stride = array->strides[1],
                         .step = array->strides[3]};
  if (scales != NULL) {
    const xgr_array* zeros = call->inputs[xgr_scales_input(operand) + 1];
    rows.scales = (const float*)scales->data + xgr_attention_offset(scales, batch, group, row);
    rows.scale_stride = scales->strides[2];
    rows.scale_group_stride = scales->strides[1];
    rows.zeros = (const int8_t*)zeros->data + xgr_attention_offset(zeros, batch, group, row);
    rows.zero_stride = zeros->strides[2];
    rows.zero_group_stride = zeros->strides[1];
  }
  return rows;
}

/* Views and updates both have what they start from as input 0. */
static bool comes_from_state(const xgr_survey* survey, xgr_value_id value) {
  enum { FARTHEST = 8 };
  const xgr_node* node = xgr_graph_producer(survey->graph, value);
  for (uint32_t i = 0; i < FARTHEST && node != NULL && xgr_node_input(node, 0) != XGR_NO_VALUE; i++) {
    value = node->inputs[0];
    node = xgr_graph_producer(survey->graph, value);
  }
  return survey->graph->values.items[value].kind == XGR_VALUE_STATE;
}

/* The function that an `attention` has in its own mask: that is added if it is a float, and else says what is seen. */
static const xgr_score_function* function_of_mask(xgr_survey* survey, const xgr_array* mask, bool is_over_cache) {
  const xgr_row_maps* maps = xgr_row_maps_for(survey->target->cpu);
  const bool adds = xgr_dtype_is_float(mask->dtype);
  const xgr_row_instruction listed[] = {{.opcode = XGR_ROW_LOAD, .type = XGR_FLOAT32, .index = 0},
                                        {.opcode = XGR_ROW_LOAD, .type = XGR_FLOAT32, .index = 1},
                                        {.opcode = XGR_ROW_NUMBER, .type = XGR_FLOAT32, .number.as_float = -INFINITY},
                                        {.opcode = XGR_ROW_MAP,
                                         .type = XGR_FLOAT32,
                                         .operand_count = adds ? 2 : 3,
                                         .operands = {0, 1, 2},
                                         .function = adds ? maps->floats.add : maps->floats.where}};
  xgr_row_instruction* code = xgr_survey_keep(survey, listed, sizeof listed);
  if (code == NULL) {
    return NULL;
  }
  const xgr_row_formula formula = {xgr_row_program_make(code, sizeof listed / sizeof *listed, survey->target->cpu),
                                   XGR_SCORE_RANK,
                                   2,
                                   {xgr_broadcast_map(XGR_SCORE_RANK, mask->shape.rank)}};
  const xgr_score_function function = {xgr_survey_keep(survey, &formula, sizeof formula), 1, XGR_ATTENTION_MASK, true,
                                       is_over_cache};
  return xgr_survey_keep(survey, &function, sizeof function);
}

static void claim_whole(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  const xgr_value_id mask = xgr_node_input(node, XGR_ATTENTION_MASK);
  if (xgr_claim_alone(survey, node, &xgr_attention_f32_kernel, claim) && mask != XGR_NO_VALUE) {
    claim->work.fusion = function_of_mask(survey, xgr_survey_array(survey, mask),
                                          comes_from_state(survey, node->inputs[XGR_ATTENTION_KEY]));
  }
}

static bool is_finite_factor(const xgr_array* array) {
  return xgr_is_number(array) && isnormal(xgr_load_double(array, 0));
}

/* The group holds only the nodes that depend on the scores. */
static bool only_masks(const xgr_row_group* group) {
  bool only = true;
  for (uint32_t i = 0; only && i < group->member_count; i++) {
    const xgr_node* node = group->members[i];
    const xgr_op* op = node->op;
    only = op == &xgr_op_add || op == &xgr_op_where || op == &xgr_op_tanh ||
           (op == &xgr_op_multiply && is_finite_factor(xgr_survey_array(group->survey, node->inputs[0]))) ||
           ((op == &xgr_op_multiply || op == &xgr_op_divide) &&
            is_finite_factor(xgr_survey_array(group->survey, node->inputs[1])));
  }
  return only;
}

/* A division of integers can fail, and there would be no one to tell. */
static xgr_taking borrow_large_masks(const xgr_row_group* group, const xgr_placed_value* source, const void* context) {
  (void)context;
  const xgr_array* array = xgr_survey_array(group->survey, source->value);
  const xgr_op* op = xgr_graph_producer(group->survey->graph, source->value)->op;
  const bool may_fail =
      !xgr_dtype_is_float(array->dtype) &&
      (op == &xgr_op_floor_divide || op == &xgr_op_trunc_divide || op == &xgr_op_remainder || op == &xgr_op_fmod);
  return source->map.axes[XGR_QUERY_DIM] != XGR_NO_AXIS && source->map.axes[XGR_KEY_DIM] != XGR_NO_AXIS && !may_fail &&
                 (xgr_array_count(array) == XGR_UNKNOWN || xgr_array_count(array) > LARGEST_MADE_MASK)
             ? XGR_BORROW
             : XGR_LEAVE;
}

/* Compiles the group, and lists its sources in `inputs`. */
static const xgr_score_function* function_of_group(xgr_row_group* group, const xgr_node* score, xgr_value_id* inputs) {
  const xgr_value_id scores = score->outputs[0];
  xgr_score_function function = {.first_input = XGR_ATTENTION_SOURCES,
                                 .only_masks = only_masks(group),
                                 .is_over_cache = comes_from_state(group->survey, score->inputs[1])};
  xgr_row_group_grow(group, borrow_large_masks, NULL);
  function.formula = xgr_compile_rows(group);
  for (uint32_t k = 0; k < group->source_count; k++) {
    function.scores = group->sources[k].value == scores ? k : function.scores;
    inputs[k] = group->sources[k].value != scores ? group->sources[k].value : XGR_NO_VALUE;
  }
  return xgr_survey_keep(group->survey, &function, sizeof function);
}

static void claim_halves(xgr_survey* survey, const xgr_node* score, xgr_claim* claim) {
  xgr_row_group group;
  xgr_find_function_of(&group, survey, score->outputs[0], true);
  const xgr_node* weigh = xgr_sole_reader(survey, group.result.value);
  if (weigh == NULL || weigh->op != &xgr_op_weigh_values) {
    return;
  }
  const xgr_attention_params params = {
      .scale = ((const xgr_attention_params*)score->params)->scale,
      .zero_masked_rows = ((const xgr_attention_params*)weigh->params)->zero_masked_rows};
  xgr_value_id inputs[XGR_ATTENTION_SOURCES + XGR_ROW_MOST_SOURCES] = {
      score->inputs[0], score->inputs[1], weigh->inputs[1], [XGR_ATTENTION_RESULT] = group.result.value};
  for (uint32_t i = XGR_ATTENTION_MASK; i < XGR_ATTENTION_INPUTS; i++) {
    inputs[i] = XGR_NO_VALUE;
  }
  claim->work = (xgr_work){.node = {.op = &xgr_op_attention,
                                    .params = xgr_survey_keep(survey, &params, sizeof params),
                                    .range = XGR_FULL_RANGE},
                           .kernel = &xgr_attention_f32_kernel,
                           .described_inputs = 1U << XGR_ATTENTION_RESULT};
  size_t input_count = XGR_ATTENTION_SOURCES;
  if (group.member_count > 0) {
    claim->work.fusion = function_of_group(&group, score, inputs + input_count);
    input_count += group.source_count;
  }
  xgr_set_operands(survey, &claim->work, inputs, input_count, weigh->outputs[0]);
  xgr_add_member(claim, score, false);
  xgr_add_member(claim, weigh, false);
  xgr_row_group_join(&group, claim);
}

void xgr_claim_attention(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  if (node->op == &xgr_op_attention) {
    claim_whole(survey, node, claim);
  } else if (node->op == &xgr_op_score_keys) {
    claim_halves(survey, node, claim);
  }
}
