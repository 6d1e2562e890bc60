#include "backend/legacy/weights.h"

#include <string.h>

typedef struct lister {
  const xgr_legacy* legacy;
  const xgr_load_context* context;
  xgr_legacy_weights* weights;
  xgr_digest salt;
  xgr_table slot_of_key;
  xgr_table slot_of_address;
  xgr_call_frame frame;
} lister;

/* Makes a runtime for what that does to the cache, and frees both. */
static xgr_status compile_and_drop(const xgr_legacy* legacy, const xgr_shape* shapes, const void* const* filters,
                                   xgr_xnn_cache* cache, xgr_error* error) {
  xgr_region region = {.allocator = legacy->region.allocator};
  const xgr_legacy_target target = {.shapes = shapes, .filters = filters, .region = &region, .cache = cache};
  xnn_runtime_t runtime = NULL;
  const xgr_status status = xgr_legacy_compile(legacy, &target, &runtime, error);
  (void)xnn_delete_runtime(runtime);
  xgr_xnn_cache_free(cache);
  xgr_region_free(&region);
  return status;
}

xgr_status xgr_legacy_try(const xgr_legacy* legacy, const xgr_shape* shapes, xgr_error* error) {
  const xgr_payload* payload = &legacy->payload;
  xgr_xnn_filter* filters = xgr_allocate(legacy->region.allocator, payload->node_count, sizeof *filters);
  if (filters == NULL) {
    return xgr_out_of_memory(error);
  }
  size_t count = 0;
  for (uint32_t i = 0; i < payload->node_count; i++) {
    if (xgr_legacy_packs_filter(legacy, &payload->nodes[i])) {
      /* Only running reads packed bytes, so any address will do for them. */
      const void* source = xgr_legacy_array(legacy, payload->nodes[i].inputs[1])->data;
      filters[count++] = (xgr_xnn_filter){.source = source, .packed = source};
    }
  }
  xgr_xnn_cache cache;
  xgr_xnn_cache_init_for_run(&cache, filters, count, legacy->region.allocator);
  const xgr_status status = compile_and_drop(legacy, shapes, NULL, &cache, error);
  xgr_free(legacy->region.allocator, filters);
  return status;
}

/* A pad that XNNPACK merges into a convolution can change how the filter is packed. Where there may be one, keys also
 * cover how the payload's nodes are joined. */
static xgr_digest fusion_salt(const xgr_payload* payload) {
  xgr_digest salt = {0};
  bool has_pad = false;
  for (uint32_t i = 0; i < payload->node_count; i++) {
    const xgr_payload_node* node = &payload->nodes[i];
    has_pad = has_pad || node->tag == XGR_TAG_StaticConstantPad;
    xgr_digest_add_int(&salt, node->tag);
    xgr_digest_add_int(&salt, payload->values[node->outputs[0]].is_output);
    xgr_digest_add(&salt, node->inputs, node->input_count * sizeof *node->inputs);
    xgr_digest_add(&salt, node->outputs, node->output_count * sizeof *node->outputs);
    xgr_digest_add(&salt, node->before.values, node->before.count * sizeof *node->before.values);
    xgr_digest_add(&salt, node->after.values, node->after.count * sizeof *node->after.values);
    xgr_digest_add(&salt, &node->real, sizeof node->real);
  }
  return has_pad ? salt : (xgr_digest){0};
}

static xgr_status key_of_node(lister* self, uint32_t index, xgr_digest* out_key, xgr_error* error) {
  const xgr_graph* guard = self->legacy->guard;
  xgr_call call;
  XGR_TRY(xgr_graph_call(guard, &guard->nodes.items[self->legacy->in_guard.nodes[index]], &self->frame, &call, error));
  *out_key = xgr_xnn_filter_key(self->context->weights, &call);
  const xgr_payload_node* node = &self->legacy->payload.nodes[index];
  if (node->input_count > 2 && !call.inputs[2]->is_constant) {
    /* The guard sees the bias through a reshape, which hides its contents. */
    xgr_weight_store_describe(self->context->weights, xgr_legacy_array(self->legacy, node->inputs[2]), out_key);
  }
  if (!xgr_digest_is_none(self->salt)) {
    xgr_digest_add(out_key, &self->salt, sizeof self->salt);
    xgr_digest_add_int(out_key, index);
  }
  return XGR_OK;
}

/* XNNPACK asks for a filter by its address, so one that is packed in a second way gets a copy. */
static xgr_status add_slot(lister* self, const xgr_array* filter, xgr_digest key, xgr_error* error) {
  const size_t slot = self->weights->filter_count;
  const void* source = filter->data;
  const xgr_digest address = xgr_digest_of_address(source);
  size_t earlier = 0;
  if (xgr_table_find(&self->slot_of_address, address, &earlier)) {
    void* copy = xgr_region_allocate_tensor(self->context->region, xgr_array_size(filter));
    source = copy != NULL ? memcpy(copy, filter->data, xgr_array_size(filter)) : NULL;
  }
  if (source == NULL || !xgr_table_put(&self->slot_of_address, address, slot) ||
      !xgr_table_put(&self->slot_of_key, key, slot)) {
    return xgr_out_of_memory(error);
  }
  self->weights->filters[self->weights->filter_count++] = (xgr_xnn_filter){.source = source, .key = key};
  return XGR_OK;
}

static xgr_status list_filters(lister* self, xgr_error* error) {
  const xgr_payload* payload = &self->legacy->payload;
  for (uint32_t i = 0; i < payload->node_count; i++) {
    if (!xgr_legacy_packs_filter(self->legacy, &payload->nodes[i])) {
      continue;
    }
    xgr_digest key;
    XGR_TRY(key_of_node(self, i, &key, error));
    size_t slot = self->weights->filter_count;
    if (!xgr_table_find(&self->slot_of_key, key, &slot)) {
      XGR_TRY(add_slot(self, xgr_legacy_array(self->legacy, payload->nodes[i].inputs[1]), key, error));
    }
    self->weights->sources[i] = self->weights->filters[slot].source;
  }
  return XGR_OK;
}

static bool is_never_reread(const xgr_legacy_weights* weights, const void* source) {
  for (size_t i = 0; i < weights->filter_count; i++) {
    if (weights->filters[i].source == source) {
      return weights->filters[i].is_never_reread;
    }
  }
  return false;
}

static void report_constants(const xgr_legacy* legacy, const xgr_legacy_weights* weights,
                             const xgr_constant_listener* listener) {
  const xgr_payload* payload = &legacy->payload;
  for (uint32_t i = 0; i < payload->node_count; i++) {
    for (uint32_t k = 0; k < payload->nodes[i].input_count; k++) {
      const bool is_spent = k == 1 && weights->sources[i] != NULL && is_never_reread(weights, weights->sources[i]);
      xgr_report_constant(listener, xgr_legacy_array(legacy, payload->nodes[i].inputs[k]), is_spent);
      xgr_report_scales(listener, xgr_legacy_array(legacy, payload->nodes[i].inputs[k]));
    }
  }
}

xgr_status xgr_legacy_pack(const xgr_legacy* legacy, const xgr_shape* shapes, const xgr_load_context* context,
                           xgr_legacy_weights* out_weights, xgr_error* error) {
  const xgr_allocator allocator = legacy->region.allocator;
  *out_weights = (xgr_legacy_weights){
      .filters = xgr_region_allocate(context->region, legacy->payload.node_count, sizeof *out_weights->filters),
      .sources = xgr_region_allocate(context->region, legacy->payload.node_count, sizeof *out_weights->sources)};
  if (out_weights->filters == NULL || out_weights->sources == NULL) {
    return xgr_out_of_memory(error);
  }
  lister self = {legacy,
                 context,
                 out_weights,
                 fusion_salt(&legacy->payload),
                 {.allocator = allocator},
                 {.allocator = allocator},
                 {.allocator = allocator}};
  const xgr_status status = list_filters(&self, error);
  xgr_table_free(&self.slot_of_key);
  xgr_table_free(&self.slot_of_address);
  xgr_call_frame_free(&self.frame);
  XGR_TRY(status);
  if (out_weights->filter_count > 0) {
    xgr_xnn_cache cache;
    xgr_xnn_cache_init_for_load(&cache, out_weights->filters, out_weights->filter_count, context);
    XGR_TRY(compile_and_drop(legacy, shapes, out_weights->sources, &cache, error));
  }
  report_constants(legacy, out_weights, &context->listener);
  return XGR_OK;
}
