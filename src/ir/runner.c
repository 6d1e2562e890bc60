#include "ir/runner.h"

#include <assert.h>
#include <string.h>

#include "core/numbers.h"

/* Goes through the nodes backwards. The first time it counts each value's readers; the second, it lists them. */
static void note_readers(xgr_survey* survey, uint32_t* last_reader, bool lists) {
  const xgr_graph* graph = survey->graph;
  memset(last_reader, 0xFF, graph->values.count * sizeof *last_reader);
  for (uint32_t n = (uint32_t)graph->nodes.count; n-- > 0;) {
    const xgr_node* node = &graph->nodes.items[n];
    for (uint32_t i = 0; i < node->input_count; i++) {
      const xgr_value_id value = node->inputs[i];
      if (value == XGR_NO_VALUE || last_reader[value] == n) {
        continue;
      }
      last_reader[value] = n;
      if (lists) {
        survey->readers[--survey->first_readers[value]] = node;
      } else {
        survey->first_readers[value]++;
      }
    }
  }
}

static bool index_readers(xgr_survey* survey, uint32_t* last_reader) {
  const size_t count = survey->graph->values.count;
  note_readers(survey, last_reader, false);
  for (size_t value = 1; value <= count; value++) {
    survey->first_readers[value] += survey->first_readers[value - 1];
  }
  survey->readers = xgr_allocate(survey->frame.allocator, survey->first_readers[count], sizeof(const xgr_node*));
  if (survey->readers != NULL) {
    note_readers(survey, last_reader, true);
  }
  return survey->readers != NULL;
}

static size_t most_operands(const xgr_graph* graph) {
  size_t most = XGR_LEAST_FRAME;
  for (size_t n = 0; n < graph->nodes.count; n++) {
    most = xgr_max_size(most, (size_t)graph->nodes.items[n].input_count + graph->nodes.items[n].output_count);
  }
  return most;
}

xgr_status xgr_survey_open(xgr_survey* survey, xgr_error* error) {
  const xgr_graph* graph = survey->graph;
  const xgr_allocator allocator = survey->frame.allocator;
  uint32_t* last_reader = xgr_allocate(allocator, graph->values.count, sizeof *last_reader);
  survey->is_claimed = xgr_allocate(allocator, graph->nodes.count, sizeof(bool));
  survey->is_pinned = xgr_allocate(allocator, graph->values.count, sizeof(bool));
  survey->first_readers = xgr_allocate(allocator, graph->values.count + 1, sizeof(uint32_t));
  const bool is_open = last_reader != NULL && survey->is_claimed != NULL && survey->is_pinned != NULL &&
                       survey->first_readers != NULL && index_readers(survey, last_reader) &&
                       XGR_VECTOR_RESERVE(allocator, &survey->frame.operands, most_operands(graph));
  xgr_free(allocator, last_reader);
  for (size_t i = 0; is_open && i < xgr_graph_result_count(graph); i++) {
    if (*xgr_graph_result(graph, i) != XGR_NO_VALUE) {
      survey->is_pinned[*xgr_graph_result(graph, i)] = true;
    }
  }
  return is_open ? XGR_OK : xgr_out_of_memory(error);
}

void xgr_survey_close(xgr_survey* survey) {
  const xgr_allocator allocator = survey->frame.allocator;
  xgr_free(allocator, survey->is_claimed);
  xgr_free(allocator, survey->is_pinned);
  xgr_free(allocator, survey->first_readers);
  xgr_free(allocator, (void*)survey->readers);
  xgr_call_frame_free(&survey->frame);
}

xgr_readers xgr_readers_of(const xgr_survey* survey, xgr_value_id value) {
  const uint32_t* first = &survey->first_readers[value];
  return (xgr_readers){survey->readers + first[0], first[1] - first[0]};
}

bool xgr_stays_within(const xgr_survey* survey, xgr_value_id value, const xgr_node* const* nodes, size_t count) {
  const xgr_readers readers = xgr_readers_of(survey, value);
  bool stays = !survey->target->is_literal && !survey->is_pinned[value] && readers.count <= count;
  for (size_t r = 0; stays && r < readers.count; r++) {
    stays = false;
    for (size_t i = 0; !stays && i < count; i++) {
      stays = nodes[i] == readers.items[r];
    }
  }
  return stays;
}

const xgr_node* xgr_sole_reader(const xgr_survey* survey, xgr_value_id value) {
  const xgr_readers readers = xgr_readers_of(survey, value);
  return readers.count == 1 && xgr_stays_within(survey, value, readers.items, 1) &&
                 !xgr_is_claimed(survey, readers.items[0])
             ? readers.items[0]
             : NULL;
}

const xgr_node* xgr_free_producer(const xgr_survey* survey, xgr_value_id value) {
  const xgr_node* producer = xgr_graph_producer(survey->graph, value);
  return producer != NULL && !xgr_is_claimed(survey, producer) ? producer : NULL;
}

xgr_call xgr_survey_call(xgr_survey* survey, const xgr_node* node) {
  xgr_call call = {0};
  (void)xgr_graph_call(survey->graph, node, &survey->frame, &call, NULL); /* The frame has the room. */
  return call;
}

void* xgr_survey_keep(xgr_survey* survey, const void* data, size_t size) {
  void* copy = xgr_region_copy(survey->region, data, size);
  survey->is_out_of_memory |= copy == NULL;
  return copy;
}

/* If memory runs out, the work keeps the operands that it had. */
void xgr_set_operands(xgr_survey* survey, xgr_work* work, const xgr_value_id* inputs, size_t input_count,
                      xgr_value_id output) {
  xgr_value_id* ids = xgr_region_allocate(survey->region, input_count + 1, sizeof *ids);
  survey->is_out_of_memory |= ids == NULL;
  if (ids != NULL) {
    memcpy(ids, inputs, input_count * sizeof *ids);
    ids[input_count] = output;
    work->node.inputs = ids;
    work->node.input_count = (uint32_t)input_count;
    work->node.outputs = ids + input_count;
    work->node.output_count = 1;
  }
}

void xgr_add_member(xgr_claim* claim, const xgr_node* node, bool is_borrowed) {
  assert(claim->member_count < XGR_MOST_MEMBERS);
  claim->is_borrowed[claim->member_count] = is_borrowed;
  claim->members[claim->member_count++] = node;
}

bool xgr_claim_alone(xgr_survey* survey, const xgr_node* node, const xgr_kernel* kernel, xgr_claim* claim) {
  const xgr_call call = xgr_survey_call(survey, node);
  claim->refusal = kernel->declines != NULL ? kernel->declines(&call, survey->target) : NULL;
  if (claim->refusal == NULL) {
    claim->work = (xgr_work){.node = *node, .kernel = kernel};
    xgr_add_member(claim, node, false);
  }
  return claim->refusal == NULL;
}
