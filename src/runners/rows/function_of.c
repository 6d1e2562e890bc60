#include "runners/rows/function_of.h"

#include "runners/rows/members.h"

typedef struct run {
  const xgr_survey* survey;
  xgr_value_id argument;
  uint32_t count;
  const xgr_node* nodes[XGR_LONGEST_FUNCTION]; /* In order. */
} run;

/* The argument, and then each node's result. */
static xgr_value_id value_at(const run* r, uint32_t index) {
  return index == 0 ? r->argument : r->nodes[index - 1]->outputs[0];
}

static bool has_value(const run* r, xgr_value_id value) {
  bool has = false;
  for (uint32_t i = 0; i <= r->count; i++) {
    has |= value_at(r, i) == value;
  }
  return has;
}

/* The first node after the run that reads any of its values, or NULL. */
static const xgr_node* next_reader(const run* r) {
  const xgr_node* next = NULL;
  for (uint32_t i = 0; i <= r->count; i++) {
    const xgr_readers readers = xgr_readers_of(r->survey, value_at(r, i));
    size_t k = 0;
    while (k < readers.count && r->count > 0 && readers.items[k] <= r->nodes[r->count - 1]) {
      k++;
    }
    next = k < readers.count && (next == NULL || readers.items[k] < next) ? readers.items[k] : next;
  }
  return next;
}

static bool is_channel_constant(const xgr_array* array, const xgr_array* argument) {
  const int64_t channels = xgr_shape_back(&argument->shape, 1);
  return array->is_constant && array->dtype == XGR_FLOAT32 && channels > 0 && xgr_array_count(array) == channels &&
         xgr_shape_back(&array->shape, 1) == channels;
}

/* Nothing in it may fail, as an integer divided by zero would. */
static bool can_join(const run* r, const xgr_node* node, bool takes_tensors) {
  const xgr_array* output = xgr_survey_array(r->survey, node->outputs[0]);
  bool can = !xgr_is_claimed(r->survey, node) && xgr_member_kind_of(r->survey, node) == XGR_MEMBER_MAP &&
             !xgr_dtype_is_integer(output->dtype) &&
             output->shape.rank == xgr_survey_array(r->survey, r->argument)->shape.rank;
  for (uint32_t i = 0; can && !takes_tensors && i < node->input_count; i++) {
    const xgr_array* input = xgr_survey_array(r->survey, node->inputs[i]);
    can = has_value(r, node->inputs[i]) || xgr_is_number(input) ||
          is_channel_constant(input, xgr_survey_array(r->survey, r->argument));
  }
  return can;
}

static bool is_closed(const run* r) {
  bool is = xgr_survey_array(r->survey, value_at(r, r->count))->dtype == XGR_FLOAT32;
  for (uint32_t i = 0; is && i < r->count; i++) {
    is = xgr_stays_within(r->survey, value_at(r, i), r->nodes, r->count);
  }
  return is;
}

static xgr_taking take_the_run(const xgr_row_group* group, const xgr_placed_value* source, const void* context) {
  (void)group;
  const run* r = context;
  return source->value != r->argument && has_value(r, source->value) ? XGR_OWN : XGR_LEAVE;
}

void xgr_find_function_of(xgr_row_group* group, xgr_survey* survey, xgr_value_id argument, bool takes_tensors) {
  run r = {.survey = survey, .argument = argument};
  uint32_t longest = 0;
  for (const xgr_node* next = next_reader(&r);
       next != NULL && r.count < XGR_LONGEST_FUNCTION && can_join(&r, next, takes_tensors); next = next_reader(&r)) {
    r.nodes[r.count++] = next;
    longest = is_closed(&r) ? r.count : longest;
  }
  r.count = longest;
  xgr_row_group_start(group, survey, value_at(&r, longest), false);
  xgr_row_group_grow(group, take_the_run, &r);
  if (group->member_count != longest) {
    xgr_row_group_start(group, survey, argument, false);
  }
}

/* Taking it leaves the group with one source. */
static xgr_taking take_maps_of_one_value(const xgr_row_group* group, const xgr_placed_value* source,
                                         const void* context) {
  const xgr_survey* survey = group->survey;
  const xgr_node* reader = group->member_count > 0 ? group->members[group->member_count - 1] : context;
  const xgr_node* node = xgr_free_producer(survey, source->value);
  if (node == NULL || group->member_count == XGR_LONGEST_FUNCTION || xgr_sole_reader(survey, source->value) != reader ||
      xgr_member_kind_of(survey, node) != XGR_MEMBER_MAP) {
    return XGR_LEAVE;
  }
  const uint32_t rank = xgr_survey_array(survey, source->value)->shape.rank;
  uint32_t tensors = 0;
  bool fits = true;
  for (uint32_t i = 0; i < node->input_count; i++) {
    const xgr_array* input = xgr_survey_array(survey, node->inputs[i]);
    tensors += !xgr_is_number(input);
    fits &= xgr_is_number(input) || (input->dtype == XGR_FLOAT32 && input->shape.rank == rank);
  }
  return fits && tensors == 1 ? XGR_OWN : XGR_LEAVE;
}

void xgr_find_function_before(xgr_row_group* group, xgr_survey* survey, const xgr_node* reader) {
  xgr_row_group_start(group, survey, reader->inputs[0], false);
  xgr_row_group_grow(group, take_maps_of_one_value, reader);
}
