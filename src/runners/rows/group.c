#include "runners/rows/group.h"

#include <string.h>

#include "operators/compose/origins.h"
#include "operators/operators.h"
#include "runners/rows/members.h"

bool xgr_is_number(const xgr_array* array) { return array->is_constant && xgr_array_count(array) == 1; }

bool xgr_placed_values_equal(const xgr_placed_value* a, const xgr_placed_value* b) {
  return a->value == b->value && memcmp(&a->map, &b->map, sizeof a->map) == 0;
}

static const xgr_shape* shape_of(const xgr_row_group* group, xgr_value_id value) {
  return &xgr_survey_array(group->survey, value)->shape;
}

static void drop_unit_dims(const xgr_row_group* group, xgr_placed_value* placed) {
  for (uint32_t d = 0; d < group->rank; d++) {
    int8_t* axis = &placed->map.axes[d];
    *axis = (int8_t)(*axis >= 0 && shape_of(group, placed->value)->dims[*axis] != 1 ? *axis : XGR_NO_AXIS);
  }
}

/* Below, `axes` gets the dim of a node's input that goes with each dim of its output. */

static uint32_t unit_dims(const xgr_shape* shape, const xgr_ints* listed) {
  uint32_t mask = 0;
  (void)xgr_resolve_axes(listed, shape->rank, &mask, NULL);
  for (uint32_t d = 0; d < shape->rank; d++) {
    mask |= (uint32_t)(shape->dims[d] == 1) << d;
  }
  return mask;
}

/* For a view that adds and drops dims of 1. The count of elements settles one dim of a reshape that is not known. */
static bool pair_other_dims(const xgr_row_group* group, const xgr_node* node, int8_t* axes) {
  const xgr_graph* graph = group->survey->graph;
  const xgr_shape* input = shape_of(group, node->inputs[0]);
  const xgr_shape* output = shape_of(group, node->outputs[0]);
  const xgr_ints* squeezed = node->op == &xgr_op_squeeze ? &((const xgr_axes_params*)node->params)->axes : NULL;
  uint32_t unpaired = ~unit_dims(input, squeezed != NULL ? squeezed : &(xgr_ints){0}) & ((1U << input->rank) - 1);
  uint32_t doubts = 0;
  for (uint32_t d = 0; d < output->rank; d++) {
    axes[d] = (int8_t)(output->dims[d] != 1 && unpaired != 0 ? __builtin_ctz(unpaired) : XGR_NO_AXIS);
    if (output->dims[d] == 1) {
      continue;
    }
    if (unpaired == 0 || output->dims[d] == 0 || input->dims[axes[d]] != output->dims[d]) {
      return false;
    }
    doubts += node->op == &xgr_op_reshape &&
              !xgr_origins_equal(xgr_origin_of(graph, node->inputs[0], input->rank - (uint32_t)axes[d]),
                                 xgr_origin_of(graph, node->outputs[0], output->rank - d));
    unpaired &= unpaired - 1;
  }
  return unpaired == 0 && doubts <= 1;
}

/* Whether a slice only cuts dims down to those of the space, from their start: its indices are then its input's. */
static bool is_leading_part(const xgr_row_group* group, const xgr_node* node, const xgr_axis_map* map) {
  const xgr_graph* graph = group->survey->graph;
  const xgr_slice_params* slice = node->params;
  bool is = node->op == &xgr_op_slice && slice->axes.count == 1 && slice->starts.values[0] == 0 &&
            xgr_ints_at(&slice->steps, 0, 1) == 1;
  if (!is) {
    return false;
  }
  const uint32_t axis = xgr_axis_index(slice->axes.values[0], shape_of(group, node->inputs[0])->rank);
  const int64_t stop = slice->stops.values[0];
  const xgr_origin length =
      stop == XGR_FROM_INPUT ? xgr_origin_of_size(graph, node->inputs[1]) : (xgr_origin){XGR_NO_VALUE, stop};
  for (uint32_t d = 0; d < group->rank; d++) {
    is &= map->axes[d] != (int8_t)axis ||
          xgr_origins_equal(length, xgr_origin_of(graph, group->result.value, group->rank - d));
  }
  return is;
}

/* Without whole rows a source is only ever indexed, so any view that keeps the indices can be seen through. */
static xgr_member_kind kind_within(const xgr_row_group* group, const xgr_node* node, const xgr_axis_map* map) {
  const xgr_member_kind kind = xgr_member_kind_of(group->survey, node);
  if (group->has_whole_rows) {
    return node->op == &xgr_op_expand || node->op == &xgr_op_transpose ? XGR_NO_MEMBER : kind;
  }
  if (node->op == &xgr_op_slice) {
    return is_leading_part(group, node, map) ? XGR_MEMBER_VIEW : XGR_NO_MEMBER;
  }
  return kind <= XGR_MEMBER_VIEW ? kind : XGR_NO_MEMBER;
}

static bool pair_dims(const xgr_row_group* group, const xgr_node* node, uint32_t input, int8_t* axes) {
  const xgr_op* op = node->op;
  if (op == &xgr_op_unsqueeze || op == &xgr_op_squeeze || op == &xgr_op_reshape) {
    return pair_other_dims(group, node, axes);
  }
  const int input_rank = (int)shape_of(group, node->inputs[input])->rank;
  const int rank = (int)shape_of(group, node->outputs[0])->rank;
  for (int d = 0; d < rank; d++) {
    axes[d] = (int8_t)(op == &xgr_op_transpose
                           ? (int)xgr_axis_index(((const xgr_axes_params*)node->params)->axes.values[d], (uint32_t)rank)
                       : input_rank > rank ? d /* A reduction that drops the last. */
                                           : d + input_rank - rank);
  }
  return true;
}

/* Whether the row that a node works along would lie along the columns. */
static bool runs_along_columns(const xgr_row_group* group, const xgr_node* node, xgr_member_kind kind,
                               const xgr_axis_map* map) {
  const xgr_shape* output = shape_of(group, node->outputs[0]);
  const bool has_no_row = kind == XGR_MEMBER_REDUCE || xgr_shape_back(output, 1) == 1;
  return group->rank > 0 && map->axes[group->rank - 1] == (has_no_row ? XGR_NO_AXIS : (int)output->rank - 1);
}

static bool place_input(const xgr_row_group* group, const xgr_node* node, const xgr_axis_map* map, uint32_t input,
                        xgr_placed_value* out) {
  const xgr_member_kind kind = kind_within(group, node, map);
  int8_t axes[XGR_MAX_RANK];
  if (kind == XGR_NO_MEMBER || !pair_dims(group, node, input, axes) ||
      (kind > XGR_MEMBER_VIEW && !runs_along_columns(group, node, kind, map))) {
    return false;
  }
  *out = (xgr_placed_value){node->inputs[input], *map};
  for (uint32_t d = 0; d < group->rank; d++) {
    out->map.axes[d] = (int8_t)(map->axes[d] != XGR_NO_AXIS ? axes[map->axes[d]] : XGR_NO_AXIS);
  }
  if (kind > XGR_MEMBER_VIEW) {
    out->map.axes[group->rank - 1] = (int8_t)((int)shape_of(group, out->value)->rank - 1);
  }
  drop_unit_dims(group, out);
  return true;
}

xgr_placed_value xgr_row_group_input(const xgr_row_group* group, uint32_t member, uint32_t input) {
  xgr_placed_value placed = {0};
  (void)place_input(group, group->members[member], &group->member_maps[member], input, &placed);
  return placed;
}

/* A result that a reduction has taken the last dim from gets one back, for the columns. */
void xgr_row_group_start(xgr_row_group* group, xgr_survey* survey, xgr_value_id result, bool has_whole_rows) {
  const xgr_node* maker = xgr_graph_producer(survey->graph, result);
  const uint32_t rank = xgr_survey_array(survey, result)->shape.rank;
  const bool reduces = has_whole_rows && maker != NULL && xgr_member_kind_of(survey, maker) == XGR_MEMBER_REDUCE;
  *group = (xgr_row_group){.survey = survey,
                           .has_whole_rows = has_whole_rows,
                           .rank = reduces ? xgr_survey_array(survey, maker->inputs[0])->shape.rank : rank,
                           .result = {result, xgr_broadcast_map(rank, rank)},
                           .source_count = 1};
  drop_unit_dims(group, &group->result);
  group->sources[0] = group->result;
}

/* False if there is no room for it. */
static bool add_source(xgr_row_group* group, const xgr_placed_value* wanted) {
  bool is_there = xgr_is_number(xgr_survey_array(group->survey, wanted->value));
  for (uint32_t i = 0; i < group->source_count; i++) {
    is_there |= xgr_placed_values_equal(&group->sources[i], wanted);
  }
  for (uint32_t i = 0; i < group->member_count; i++) {
    is_there |=
        xgr_placed_values_equal(&(xgr_placed_value){group->members[i]->outputs[0], group->member_maps[i]}, wanted);
  }
  if (!is_there && group->source_count < XGR_ROW_MOST_SOURCES) {
    group->sources[group->source_count++] = *wanted;
    return true;
  }
  return is_there;
}

/* A node that the group wants in two places would have to be in memory for one of them. */
static bool is_wanted_once(const xgr_row_group* group, xgr_value_id value) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < group->source_count; i++) {
    count += group->sources[i].value == value;
  }
  for (uint32_t i = 0; i < group->member_count; i++) {
    count += group->members[i]->outputs[0] == value;
  }
  return count == 1;
}

bool xgr_row_group_take(xgr_row_group* group, uint32_t source, bool is_borrowed) {
  const xgr_placed_value taken = group->sources[source];
  const xgr_node* node = xgr_free_producer(group->survey, taken.value);
  if (node == NULL || group->member_count == XGR_ROW_MOST_MEMBERS || !is_wanted_once(group, taken.value) ||
      kind_within(group, node, &taken.map) == XGR_NO_MEMBER) {
    return false;
  }
  xgr_row_group grown = *group;
  grown.sources[source] = grown.sources[--grown.source_count];
  for (uint32_t i = 0; i < xgr_member_tensor_count(node); i++) {
    xgr_placed_value input;
    if (node->inputs[i] != XGR_NO_VALUE &&
        !(place_input(group, node, &taken.map, i, &input) && add_source(&grown, &input))) {
      return false;
    }
  }
  grown.member_maps[grown.member_count] = taken.map;
  grown.is_borrowed[grown.member_count] = is_borrowed;
  grown.members[grown.member_count++] = node;
  *group = grown;
  return true;
}

void xgr_row_group_grow(xgr_row_group* group, xgr_row_policy* policy, const void* context) {
  const xgr_graph* graph = group->survey->graph;
  for (const xgr_node* offered = graph->nodes.items + graph->nodes.count;;) {
    const xgr_node* latest = NULL;
    uint32_t source = 0;
    for (uint32_t i = 0; i < group->source_count; i++) {
      const xgr_node* node = xgr_graph_producer(graph, group->sources[i].value);
      if (node != NULL && node < offered && (latest == NULL || node > latest)) {
        latest = node;
        source = i;
      }
    }
    if (latest == NULL) {
      return;
    }
    offered = latest;
    const xgr_taking taking = policy(group, &group->sources[source], context);
    if (taking != XGR_LEAVE) {
      (void)xgr_row_group_take(group, source, taking == XGR_BORROW);
    }
  }
}

void xgr_row_group_join(const xgr_row_group* group, xgr_claim* claim) {
  for (uint32_t i = 0; i < group->member_count; i++) {
    xgr_add_member(claim, group->members[i], group->is_borrowed[i]);
  }
}
