#include "runners/rows/compiler.h"

#include <assert.h>

#include "core/elements.h"
#include "core/numbers.h"
#include "operators/elementwise/elementwise.h"
#include "operators/operators.h"
#include "runners/rows/members.h"

/* A member takes at most one for each operand, and then its function, a clamp and a rounding. */
_Static_assert(XGR_ROW_MOST_MEMBERS*(XGR_ROW_ARITY + 3) < XGR_ROW_MOST_INSTRUCTIONS, "every group must fit");

typedef struct compiler {
  const xgr_row_group* group;
  xgr_value_id argument; /* Of a function, which is its only source. Else XGR_NO_VALUE. */
  uint8_t count;
  xgr_row_instruction code[XGR_ROW_MOST_INSTRUCTIONS];
  bool is_compiled[XGR_ROW_MOST_MEMBERS];
  uint8_t results[XGR_ROW_MOST_MEMBERS];
} compiler;

static uint8_t emit(compiler* c, xgr_row_instruction instruction) {
  c->code[c->count] = instruction;
  return c->count++;
}

/* A truth is a float, so that masks are made and used by the vector functions. */
static xgr_dtype register_type(xgr_dtype dtype) {
  return dtype == XGR_FLOAT64 ? XGR_FLOAT64 : xgr_dtype_is_float(dtype) || dtype == XGR_BOOL ? XGR_FLOAT32 : XGR_INT64;
}

static uint8_t emit_convert(compiler* c, uint8_t operand, xgr_dtype through) {
  if (c->code[operand].type == through) {
    return operand;
  }
  return emit(c, (xgr_row_instruction){.opcode = XGR_ROW_CONVERT,
                                       .type = register_type(through),
                                       .through = through,
                                       .operand_count = 1,
                                       .operands = {operand}});
}

static uint8_t emit_number(compiler* c, const xgr_array* constant, xgr_dtype type) {
  xgr_row_instruction number = {.opcode = XGR_ROW_NUMBER, .type = type};
  if (type == XGR_FLOAT32) {
    xgr_load_floats(constant, 0, 1, 1, &number.number.as_float);
  } else if (type == XGR_FLOAT64) {
    number.number.as_double = xgr_load_double(constant, 0);
  } else {
    number.number.as_int = xgr_load_int(constant, 0);
  }
  return emit(c, number);
}

static uint8_t emit_load(compiler* c, uint32_t source, xgr_dtype type) {
  for (uint8_t i = 0; i < c->count; i++) {
    if (c->code[i].opcode == XGR_ROW_LOAD && c->code[i].index == source && c->code[i].type == type) {
      return i;
    }
  }
  return emit(c, (xgr_row_instruction){.opcode = XGR_ROW_LOAD, .type = type, .index = source});
}

static uint8_t emit_channels(compiler* c, xgr_value_id constant, xgr_dtype type) {
  const xgr_array* channels = xgr_survey_array(c->group->survey, constant);
  xgr_row_instruction load = {.opcode = XGR_ROW_CHANNELS, .type = XGR_FLOAT32};
  load.number.as_channels = xgr_survey_keep(c->group->survey, channels->data, xgr_array_size(channels));
  return emit_convert(c, emit(c, load), type);
}

static uint8_t emit_member(compiler* c, uint32_t member);

/* A register with the value, in that type. */
static uint8_t emit_value(compiler* c, const xgr_placed_value* wanted, xgr_dtype type) {
  const xgr_row_group* group = c->group;
  for (uint32_t i = 0; i < group->source_count; i++) {
    if (xgr_placed_values_equal(&group->sources[i], wanted)) {
      return c->argument == XGR_NO_VALUE    ? emit_load(c, i, type)
             : c->argument == wanted->value ? emit_load(c, 0, type)
                                            : emit_channels(c, wanted->value, type);
    }
  }
  for (uint32_t i = 0; i < group->member_count; i++) {
    const xgr_node* node = group->members[i];
    if (node->outputs[0] != wanted->value) {
      continue;
    }
    if (node->op->view != NULL && (node->op != &xgr_op_slice || !group->has_whole_rows)) {
      const xgr_placed_value seen = xgr_row_group_input(group, i, 0);
      return emit_value(c, &seen, type);
    }
    return emit_convert(c, emit_member(c, i), type);
  }
  assert(xgr_is_number(xgr_survey_array(group->survey, wanted->value)));
  return emit_number(c, xgr_survey_array(group->survey, wanted->value), type);
}

/* An instruction on the member's inputs, which are brought to its type. */
static xgr_row_instruction with_operands(compiler* c, uint32_t member, xgr_row_opcode opcode, xgr_dtype type) {
  const xgr_node* node = c->group->members[member];
  xgr_row_instruction made = {.opcode = opcode, .type = type, .operand_count = (uint8_t)xgr_member_tensor_count(node)};
  for (uint32_t i = 0; i < made.operand_count; i++) {
    made.operands[i] = XGR_ROW_ABSENT;
    if (node->inputs[i] != XGR_NO_VALUE) {
      const xgr_placed_value input = xgr_row_group_input(c->group, member, i);
      made.operands[i] = emit_value(c, &input, type);
    }
  }
  return made;
}

static bool is_all_bools(const xgr_call* call) {
  bool is = call->outputs[0]->dtype == XGR_BOOL;
  for (uint32_t i = 0; i < call->input_count; i++) {
    is &= call->inputs[i]->dtype == XGR_BOOL;
  }
  return is;
}

/* On truths the bitwise operators are the logical ones. */
static const xgr_op* logical_form(const xgr_op* op) {
  return op == &xgr_op_bitwise_and   ? &xgr_op_logical_and
         : op == &xgr_op_bitwise_or  ? &xgr_op_logical_or
         : op == &xgr_op_bitwise_xor ? &xgr_op_logical_xor
                                     : op;
}

static bool tests(const xgr_op* op) {
  return (((const xgr_elementwise*)op->variant)->flags & XGR_ELEMENTWISE_TESTS) != 0;
}

/* Sets `*out_is_truth` if the register can only hold 0 and 1. */
static uint8_t emit_map(compiler* c, uint32_t member, bool* out_is_truth) {
  const xgr_node* node = c->group->members[member];
  const xgr_cpu_features cpu = c->group->survey->target->cpu;
  xgr_call call = xgr_survey_call(c->group->survey, node);
  const bool is_logic = is_all_bools(&call) && (tests(logical_form(call.op)) || call.op == &xgr_op_where);
  call.op = is_logic ? logical_form(call.op) : call.op;
  const xgr_dtype type = is_logic ? XGR_FLOAT32 : xgr_elementwise_type(&call);
  double alpha = 0;
  xgr_row_function* plain = xgr_elementwise_function(&call, type, &alpha);
  xgr_row_function* vector = xgr_vector_function(call.op, type, cpu);
  *out_is_truth = is_logic || tests(call.op);
  xgr_row_instruction map = with_operands(c, member, XGR_ROW_MAP, type);
  map.function = vector != NULL ? vector : plain;
  map.alpha = alpha;
  map.type = vector != NULL && *out_is_truth ? XGR_FLOAT32 : type;
  const uint8_t result = plain != NULL ? emit(c, map) : map.operands[0];
  if (xgr_range_is_full(node->range)) {
    return result;
  }
  xgr_row_function* clamp = xgr_vector_function(&xgr_op_clamp, type, cpu);
  return emit(c, xgr_row_clamp(clamp != NULL ? clamp : xgr_clamp_function(type), type, result, node->range.min,
                               node->range.max));
}

/* Quantising is the work of the store. */
static uint8_t emit_along(compiler* c, uint32_t member, xgr_row_opcode opcode) {
  const xgr_node* node = c->group->members[member];
  xgr_row_instruction along = with_operands(c, member, opcode, XGR_FLOAT32);
  along.function = xgr_vector_function(node->op, XGR_FLOAT32, c->group->survey->target->cpu);
  along.alpha = node->op == &xgr_op_layer_norm ? ((const xgr_norm_params*)node->params)->epsilon : 0;
  return node->op != &xgr_op_convert ? emit(c, along) : along.operands[0];
}

static uint8_t emit_slice(compiler* c, uint32_t member, const xgr_array* output) {
  const xgr_node* node = c->group->members[member];
  const xgr_slice_params* params = node->params;
  const int64_t whole = xgr_shape_back(&xgr_survey_array(c->group->survey, node->inputs[0])->shape, 1);
  const int64_t start = params->starts.values[0];
  xgr_row_instruction slice = with_operands(c, member, XGR_ROW_SLICE, register_type(output->dtype));
  slice.index = (uint32_t)(start < 0 ? xgr_max_int(start + whole, 0) : start);
  slice.width = (uint32_t)xgr_shape_back(&output->shape, 1);
  slice.step = slice.width > 1 ? (uint32_t)xgr_ints_at(&params->steps, 0, 1) : 1;
  return emit(c, slice);
}

/* Sets `*out_is_exact` if the register only holds numbers of the output's type. */
static uint8_t emit_unrounded(compiler* c, uint32_t member, const xgr_array* output, bool* out_is_exact) {
  const xgr_member_kind kind = xgr_member_kind_of(c->group->survey, c->group->members[member]);
  *out_is_exact = kind == XGR_MEMBER_SLICE || kind == XGR_MEMBER_CONCAT;
  switch (kind) {
    case XGR_MEMBER_SLICE:
      return emit_slice(c, member, output);
    case XGR_MEMBER_CONCAT:
      return emit(c, with_operands(c, member, XGR_ROW_CONCAT, register_type(output->dtype)));
    case XGR_MEMBER_MAP:
      return emit_map(c, member, out_is_exact);
    default:
      return emit_along(c, member, kind == XGR_MEMBER_REDUCE ? XGR_ROW_REDUCE : XGR_ROW_ALONG);
  }
}

/* The group's own result is rounded as it is stored. */
static uint8_t emit_member(compiler* c, uint32_t member) {
  if (!c->is_compiled[member]) {
    const xgr_array* output = xgr_survey_array(c->group->survey, c->group->members[member]->outputs[0]);
    bool is_exact = false;
    const uint8_t result = emit_unrounded(c, member, output, &is_exact);
    c->results[member] = is_exact || member == 0 ? result : emit_convert(c, result, output->dtype);
    c->is_compiled[member] = true;
  }
  return c->results[member];
}

static const xgr_row_formula* compile(const xgr_row_group* group, xgr_value_id argument) {
  xgr_survey* survey = group->survey;
  compiler c = {.group = group, .argument = argument};
  const uint8_t result = emit_member(&c, 0);
  assert(result == c.count - 1);
  xgr_row_instruction* code = xgr_survey_keep(survey, c.code, (result + 1U) * sizeof *code);
  if (code == NULL) {
    return NULL;
  }
  xgr_row_formula formula = {.program = xgr_row_program_make(code, result + 1U, survey->target->cpu),
                             .rank = group->rank,
                             .source_count = group->source_count};
  formula.program.needs_whole_rows |= xgr_survey_array(survey, group->result.value)->quantization != NULL;
  for (uint32_t i = 0; i < group->source_count; i++) {
    formula.maps[i] = group->sources[i].map;
  }
  return xgr_survey_keep(survey, &formula, sizeof formula);
}

const xgr_row_formula* xgr_compile_rows(const xgr_row_group* group) { return compile(group, XGR_NO_VALUE); }

const xgr_row_program* xgr_compile_function(const xgr_row_group* group, xgr_value_id argument) {
  const xgr_row_formula* formula = group->member_count > 0 ? compile(group, argument) : NULL;
  return formula != NULL ? &formula->program : NULL;
}
