#include "runners/rows/runner.h"

#include "runners/rows/compiler.h"
#include "runners/rows/members.h"

/* Registers that hold longer rows would be no nearer than the tensors that they save. */
enum { WIDEST_FUSED_ROW = 16 * 1024 };

static xgr_status reshape(xgr_invocation* step, xgr_error* error) {
  (void)error;
  step->scratch_size = xgr_row_scratch_size(step, step->call.fusion);
  return XGR_OK;
}

static xgr_status execute(xgr_invocation* step, xgr_error* error) {
  return xgr_run_row_formula(step, step->call.fusion, error);
}

#define ROWS .name = "rows", .strided_inputs = XGR_ALL_INPUTS, .reshape = reshape, .execute = execute
static const xgr_kernel in_place_kernel = {ROWS, .in_place_inputs = XGR_ALL_INPUTS};
static const xgr_kernel moving_kernel = {ROWS};

static bool has_too_wide_rows(const xgr_survey* survey, const xgr_node* node) {
  return xgr_member_kind_of(survey, node) > XGR_MEMBER_VIEW &&
         xgr_shape_back(&xgr_survey_array(survey, node->inputs[0])->shape, 1) > WIDEST_FUSED_ROW;
}

/* What is the same in many rows would be computed again for each tile. */
static bool is_repeated_over_rows(const xgr_row_group* group, const xgr_placed_value* source) {
  bool is = false;
  for (uint32_t d = 0; d + 1 < group->rank; d++) {
    is |= source->map.axes[d] == XGR_NO_AXIS && group->result.map.axes[d] != XGR_NO_AXIS;
  }
  return is;
}

static xgr_taking take_what_only_members_read(const xgr_row_group* group, const xgr_placed_value* source,
                                              const void* context) {
  (void)context;
  const xgr_survey* survey = group->survey;
  return xgr_stays_within(survey, source->value, group->members, group->member_count) &&
                 !is_repeated_over_rows(group, source) && !has_too_wide_rows(survey, group->members[0]) &&
                 !has_too_wide_rows(survey, xgr_graph_producer(survey->graph, source->value))
             ? XGR_OWN
             : XGR_LEAVE;
}

static bool only_moves(const xgr_row_group* group) {
  bool moves = true;
  for (uint32_t i = 0; i < group->member_count; i++) {
    const xgr_member_kind kind = xgr_member_kind_of(group->survey, group->members[i]);
    moves &= kind == XGR_MEMBER_VIEW || kind >= XGR_MEMBER_SLICE;
  }
  return moves;
}

/* A runner that is yet to come may quantise rows for itself. */
static bool has_free_reader(const xgr_survey* survey, xgr_value_id value) {
  const xgr_readers readers = xgr_readers_of(survey, value);
  bool has = false;
  for (size_t i = 0; i < readers.count; i++) {
    has |= !xgr_is_claimed(survey, readers.items[i]);
  }
  return has;
}

static void claim_rows(xgr_survey* survey, const xgr_node* node, xgr_claim* claim) {
  const xgr_value_id result = node->outputs[0];
  if (node->op->view != NULL || xgr_member_kind_of(survey, node) == XGR_NO_MEMBER ||
      (xgr_survey_array(survey, result)->quantization != NULL && has_free_reader(survey, result))) {
    return;
  }
  xgr_row_group group;
  xgr_row_group_start(&group, survey, result, true);
  if (!xgr_row_group_take(&group, 0, false)) {
    return;
  }
  xgr_row_group_grow(&group, take_what_only_members_read, NULL);
  const xgr_row_formula* formula = only_moves(&group) ? NULL : xgr_compile_rows(&group);
  if (formula == NULL) {
    return;
  }
  xgr_value_id sources[XGR_ROW_MOST_SOURCES];
  for (uint32_t i = 0; i < group.source_count; i++) {
    sources[i] = group.sources[i].value;
  }
  claim->work = (xgr_work){
      .node = *node, .kernel = formula->program.moves_columns ? &moving_kernel : &in_place_kernel, .fusion = formula};
  xgr_set_operands(survey, &claim->work, sources, group.source_count, result);
  xgr_row_group_join(&group, claim);
}

const xgr_runner_def xgr_rows_runner = {
    .reason = "a row program computes it", .works_backwards = true, .claim = claim_rows};
