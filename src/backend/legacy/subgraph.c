/* Defines a payload's values in XNNPACK, walks its nodes, and makes the runtime. */
#include <float.h>

#include "backend/legacy/nodes.h"
#include "backend/legacy/obstacles.h"
#include "runners/xnnpack/lowerings.h"
#include "runners/xnnpack/values.h"

typedef struct compiler {
  const xgr_legacy* legacy;
  const xgr_legacy_target* target;
  xgr_error* error;
  xnn_subgraph_t subgraph;
  uint32_t* ids;   /* XNNPACK's, for each value that has been defined. */
  bool* is_needed; /* For each value: some output that is not empty depends on it. */
  bool may_merge_clamps;
} compiler;

static bool is_empty(const compiler* self, uint32_t value) {
  return xgr_shape_count(&self->target->shapes[value]) == 0;
}

/* `data`, unless it is NULL, stands in for that of a constant. */
static xgr_status define(compiler* self, uint32_t value, const void* data, uint32_t external_id, uint32_t flags,
                         uint32_t* out_id) {
  xgr_array array = *xgr_legacy_array(self->legacy, value);
  array.shape = self->target->shapes[value];
  array.is_constant = self->legacy->payload.values[value].is_constant;
  array.data = data != NULL ? (void*)data : array.data;
  return xgr_xnn_check(xgr_xnn_define_value(self->subgraph, &array, external_id, flags, out_id), "define a tensor",
                       self->error);
}

static xgr_status define_externals(compiler* self, const xgr_payload_externals* list, uint32_t first_id,
                                   uint32_t flags) {
  for (uint32_t i = 0; i < list->count; i++) {
    const uint32_t value = list->values[i];
    if (!is_empty(self, value)) {
      XGR_TRY(define(self, value, NULL, first_id + i, flags, &self->ids[value]));
    }
  }
  return XGR_OK;
}

/* Defines an internal value when it is first met. */
static xgr_status id_of(compiler* self, uint32_t value, uint32_t* out_id) {
  if (self->ids[value] == XNN_INVALID_VALUE_ID && !is_empty(self, value)) {
    XGR_TRY(define(self, value, NULL, XNN_INVALID_VALUE_ID, 0, &self->ids[value]));
  }
  *out_id = self->ids[value];
  return XGR_OK;
}

static bool node_is_needed(const compiler* self, const xgr_payload_node* node) {
  return self->is_needed[node->outputs[0]];
}

/* XNNPACK handles neither empty tensors nor unread ones reliably, so their nodes are left out. */
static void mark_needed(compiler* self) {
  const xgr_payload* payload = &self->legacy->payload;
  for (uint32_t i = 0; i < payload->outputs.count; i++) {
    self->is_needed[payload->outputs.values[i]] = !is_empty(self, payload->outputs.values[i]);
  }
  for (uint32_t i = payload->node_count; i-- > 0;) {
    const xgr_payload_node* node = &payload->nodes[i];
    for (uint32_t j = 0; j < node->input_count && node_is_needed(self, node); j++) {
      self->is_needed[node->inputs[j]] = !is_empty(self, node->inputs[j]);
    }
  }
}

static xgr_status define_node(compiler* self, uint32_t index) {
  const xgr_payload_node* node = &self->legacy->payload.nodes[index];
  const void* filter = self->target->filters != NULL ? self->target->filters[index] : NULL;
  const xgr_graph* guard = self->legacy->guard;
  const xgr_op* op = guard->nodes.items[self->legacy->in_guard.nodes[index]].op;
  const xgr_node* producer = xgr_graph_producer(guard, self->legacy->in_guard.values[node->inputs[0]]);
  xgr_legacy_node at = {.subgraph = self->subgraph,
                        .payload = &self->legacy->payload,
                        .target = self->target,
                        .node = node,
                        .may_merge_clamps = self->may_merge_clamps,
                        .has_bounded_input = producer != NULL && producer->range.min >= -1,
                        .faults = xgr_legacy_faults(self->legacy, self->target->shapes, index),
                        .variant = xgr_xnn_operator_of(op)->variant,
                        .inputs[2] = XNN_INVALID_VALUE_ID};
  for (uint32_t i = 0; i < node->input_count; i++) {
    if (i == 1 && filter != NULL) {
      XGR_TRY(define(self, node->inputs[i], filter, XNN_INVALID_VALUE_ID, 0, &at.inputs[i]));
    } else {
      XGR_TRY(id_of(self, node->inputs[i], &at.inputs[i]));
    }
  }
  for (uint32_t i = 0; i < node->output_count; i++) {
    XGR_TRY(id_of(self, node->outputs[i], &at.outputs[i]));
  }
  return xgr_xnn_check(xgr_legacy_define_node(&at), "define it", self->error);
}

/* When XNNPACK merges a clamp into its producer it also clamps the bits of two paddings, and it joins two ranges by
 * their intersection. Both are harmless if every range starts at or below +0 and ends above it. */
static bool may_merge_clamps(const xgr_payload* payload) {
  for (uint32_t i = 0; i < payload->node_count; i++) {
    const xgr_range range = payload->nodes[i].range;
    if (range.min > 0 || (range.min == 0 && signbit(range.min)) || range.max < FLT_MIN) {
      return false;
    }
  }
  return true;
}

static xgr_status define_subgraph(compiler* self) {
  const xgr_payload* payload = &self->legacy->payload;
  self->ids = xgr_region_allocate(self->target->region, payload->value_count, sizeof *self->ids);
  self->is_needed = xgr_region_allocate(self->target->region, payload->value_count, sizeof *self->is_needed);
  if (self->ids == NULL || self->is_needed == NULL) {
    return xgr_out_of_memory(self->error);
  }
  for (uint32_t i = 0; i < payload->value_count; i++) {
    self->ids[i] = XNN_INVALID_VALUE_ID;
  }
  mark_needed(self);
  self->may_merge_clamps = may_merge_clamps(payload);
  XGR_TRY(xgr_xnn_check(xnn_create_subgraph(payload->inputs.count + payload->outputs.count, 0, &self->subgraph),
                        "create a subgraph", self->error));
  XGR_TRY(define_externals(self, &payload->inputs, 0, XNN_VALUE_FLAG_EXTERNAL_INPUT));
  XGR_TRY(define_externals(self, &payload->outputs, payload->inputs.count, XNN_VALUE_FLAG_EXTERNAL_OUTPUT));
  for (uint32_t i = 0; i < payload->node_count; i++) {
    if (node_is_needed(self, &payload->nodes[i])) {
      XGR_TRY_IN(define_node(self, i), self->error, "node %u: %s", i, xgr_payload_tag_name(payload->nodes[i].tag));
    }
  }
  return XGR_OK;
}

bool xgr_legacy_packs_filter(const xgr_legacy* legacy, const xgr_payload_node* node) {
  bool packs = node->tag == XGR_TAG_FullyConnected || node->tag == XGR_TAG_Conv2d ||
               node->tag == XGR_TAG_DepthwiseConv2d || node->tag == XGR_TAG_ConvTranspose2d;
  for (uint32_t i = 1; i < node->input_count; i++) {
    packs = packs && legacy->payload.values[node->inputs[i]].is_constant;
  }
  return packs;
}

xgr_status xgr_legacy_compile(const xgr_legacy* legacy, const xgr_legacy_target* target, xnn_runtime_t* out_runtime,
                              xgr_error* error) {
  XGR_TRY(xgr_xnn_initialize(error));
  compiler self = {.legacy = legacy, .target = target, .error = error};
  xgr_status status = define_subgraph(&self);
  if (status == XGR_OK) {
    status = xgr_xnn_create_runtime(self.subgraph, target->cache, target->context, out_runtime, error);
  }
  (void)xnn_delete_subgraph(self.subgraph);
  return status;
}
