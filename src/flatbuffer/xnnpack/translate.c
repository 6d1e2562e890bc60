#include "flatbuffer/xnnpack/translate.h"

#include "operators/compose/compose.h"

enum { IMAGE_RANK = 4 };

typedef struct translator {
  xgr_emitter emitter;
  const xgr_payload* payload;
  xgr_translation* result;
  /* The node in hand. */
  uint32_t index;
  const xgr_payload_node* node;
  const xgr_op* op;
  xgr_value_id inputs[XGR_PAYLOAD_MAX_INPUTS];
} translator;

static xgr_ints pair(uint32_t height, uint32_t width) { return (xgr_ints){2, {height, width}}; }

static xgr_value_id emit_typed(translator* self, const xgr_op* op, xgr_value_id input, xgr_type type) {
  return xgr_emit_node(&self->emitter, &(xgr_node_spec){.op = op, XGR_INPUTS(input), .output_types = &type});
}

static xgr_value_id emit_reshape(translator* self, xgr_value_id input, const xgr_shape* shape) {
  xgr_shape_params params = {.shape.count = shape->rank};
  for (uint32_t i = 0; i < shape->rank; i++) {
    params.shape.values[i] = shape->dims[i];
  }
  return xgr_emit(&self->emitter, &xgr_op_reshape, &params, input);
}

static xgr_value_id emit_constant(translator* self, const xgr_payload_value* value) {
  xgr_constant constant = {value->type, value->bounds, value->data.bytes, value->data.outlives_graph,
                           value->data.identity};
  xgr_quantization quantization;
  if (constant.borrow && value->type.quantization != NULL && value->type.quantization->scale_count > 0 &&
      !value->scales_outlive_graph) {
    quantization = *value->type.quantization;
    quantization.scales = xgr_region_copy(&self->emitter.graph->region, quantization.scales,
                                          quantization.scale_count * xgr_dtype_size(quantization.scales_dtype));
    if (quantization.scales == NULL) {
      return xgr_emit_failure(&self->emitter, XGR_OUT_OF_MEMORY, "out of memory");
    }
    constant.type.quantization = &quantization;
  }
  return xgr_emit_constant(&self->emitter, &constant);
}

/* Adds a constant when it is first read. */
static xgr_status read_value(translator* self, uint32_t index, xgr_value_id* out_value) {
  const xgr_payload_value* value = &self->payload->values[index];
  if (self->result->values[index] == XGR_NO_VALUE) {
    self->result->values[index] = emit_constant(self, value);
    XGR_TRY_IN(self->emitter.status, self->emitter.error, "constant %u", value->id);
  }
  *out_value = self->result->values[index];
  return XGR_OK;
}

static xgr_type declared_type(const translator* self) { return self->payload->values[self->node->outputs[0]].type; }
static xgr_shape input_shape(const translator* self, uint32_t input) {
  return xgr_emitted(&self->emitter, self->inputs[input]).shape;
}

/* Adds the node that does the work. */
static void emit_main(translator* self, const void* params, const xgr_range* range, xgr_type type) {
  const xgr_payload_node* node = self->node;
  const xgr_type types[XGR_PAYLOAD_MAX_OUTPUTS] = {type};
  xgr_value_id outputs[XGR_PAYLOAD_MAX_OUTPUTS] = {XGR_NO_VALUE, XGR_NO_VALUE};
  self->result->nodes[self->index] = (uint32_t)self->emitter.graph->nodes.count;
  xgr_emit_outputs(
      &self->emitter,
      &(xgr_node_spec){self->op, params, range, self->inputs, node->input_count, node->output_count, types}, outputs);
  for (uint32_t i = 0; i < node->output_count; i++) {
    self->result->values[node->outputs[i]] = outputs[i];
  }
}

static void emit_computation(translator* self, const void* params) {
  emit_main(self, params, &self->node->range, declared_type(self));
}

/* Older exporters give the inputs and the output of a move different quantisations. Indices are declared fp32. */
static void emit_move(translator* self, const void* params) {
  const xgr_type type = declared_type(self);
  for (uint32_t i = 0; i < self->node->input_count; i++) {
    const xgr_array input = xgr_emitted(&self->emitter, self->inputs[i]);
    const xgr_dtype declared = self->payload->values[self->node->inputs[i]].type.dtype;
    const bool holds_indices = input.dtype != declared && declared == type.dtype;
    if (!holds_indices && !xgr_types_equal(xgr_array_type(&input), type)) {
      self->inputs[i] = emit_typed(self, &xgr_op_convert, self->inputs[i], type);
    }
  }
  emit_main(self, params, NULL, (xgr_type){XGR_DTYPE_NONE, NULL});
}

static void translate_compute(translator* self) { emit_computation(self, NULL); }
static void translate_with_alpha(translator* self) { emit_computation(self, &(xgr_unary_params){self->node->real}); }
static void translate_copy(translator* self) { emit_move(self, NULL); }
static void translate_concat(translator* self) { emit_move(self, &(xgr_axis_params){(int32_t)self->node->axis}); }
static void translate_transpose(translator* self) { emit_move(self, &(xgr_axes_params){self->node->dims}); }

static void translate_pad(translator* self) {
  emit_move(self, &(xgr_pad_params){self->node->before, self->node->after, self->node->real});
}

static void translate_reshape(translator* self) {
  xgr_shape_params params = {self->node->dims.count > 0 ? self->node->dims : (xgr_ints){1, {1}}};
  for (uint32_t i = 0; i < params.shape.count; i++) {
    params.shape.values[i] = params.shape.values[i] == 0 ? -1 : params.shape.values[i];
  }
  emit_move(self, &params);
}

static void translate_slice(translator* self) {
  const xgr_payload_node* node = self->node;
  const uint32_t rank = input_shape(self, 0).rank;
  if (node->before.count != rank || node->dims.count != rank) {
    (void)xgr_emit_failure(&self->emitter, XGR_INVALID_MODEL, "it has %u offsets and %u sizes for an input of rank %u",
                           node->before.count, node->dims.count, rank);
    return;
  }
  xgr_slice_params params = {.axes.count = rank, .starts = node->before, .stops = node->dims, .by_length = true};
  for (uint32_t i = 0; i < rank; i++) {
    params.axes.values[i] = i;
  }
  emit_move(self, &params);
}

/* XNNPACK takes any shape of bias that has the right number of elements. */
static void flatten_bias(translator* self) {
  if (self->node->input_count > 2 && input_shape(self, 2).rank != 1) {
    self->inputs[2] = xgr_emit(&self->emitter, &xgr_op_reshape, &((xgr_shape_params){{1, {-1}}}), self->inputs[2]);
  }
}

static void translate_linear(translator* self) {
  flatten_bias(self);
  emit_computation(self, &(xgr_linear_params){.input_major = (self->node->flags & XGR_PAYLOAD_TRANSPOSE_WEIGHTS) != 0});
}

static xgr_window window_of(const xgr_payload_node* node) {
  return (xgr_window){.stride = pair(node->stride_height, node->stride_width),
                      .dilation = pair(node->dilation_height, node->dilation_width),
                      .pad_before = pair(node->pad_top, node->pad_left),
                      .pad_after = pair(node->pad_bottom, node->pad_right)};
}

/* The node repeats its filter's dims, and XNNPACK goes by the node. */
static void emit_convolution(translator* self, const xgr_shape* filter, const xgr_conv_params* params) {
  const xgr_shape actual = input_shape(self, 1);
  if (self->node->groups == 0 || !xgr_shapes_may_match(&actual, filter)) {
    (void)xgr_emit_failure(&self->emitter, XGR_INVALID_MODEL,
                           "it describes a filter %s in %u groups, but has one of %s", xgr_shape_text(filter).text,
                           self->node->groups, xgr_shape_text(&actual).text);
  }
  flatten_bias(self);
  emit_computation(self, params);
}

static int64_t times_groups(const xgr_payload_node* node, uint32_t channels) {
  const uint64_t product = (uint64_t)node->groups * channels;
  return product <= INT64_MAX ? (int64_t)product : INT64_MAX;
}

static void translate_convolution(translator* self) {
  const xgr_payload_node* node = self->node;
  const xgr_shape filter = {IMAGE_RANK,
                            {times_groups(node, node->group_output_channels), node->size_height, node->size_width,
                             node->group_input_channels}};
  xgr_conv_params params = {.window = window_of(node), .groups = node->groups};
  if (node->tag == XGR_TAG_ConvTranspose2d) {
    params.output_padding = pair(node->adjustment_height, node->adjustment_width);
  }
  emit_convolution(self, &filter, &params);
}

static void translate_depthwise(translator* self) {
  const xgr_payload_node* node = self->node;
  if (node->group_input_channels == 0) {
    (void)xgr_emit_failure(&self->emitter, XGR_INVALID_MODEL, "group_input_channels is 0");
    return;
  }
  const uint32_t multiplier = node->group_output_channels / node->group_input_channels;
  const xgr_shape filter = {IMAGE_RANK, {1, node->size_height, node->size_width, times_groups(node, multiplier)}};
  /* The operator would take any number of channels that divides the filter's. */
  const xgr_shape image = {IMAGE_RANK, {XGR_UNKNOWN, XGR_UNKNOWN, XGR_UNKNOWN, node->groups}};
  self->emitter.status = xgr_graph_refine_shape(self->emitter.graph, self->inputs[0], &image, self->emitter.error);
  emit_convolution(self, &filter, &(xgr_conv_params){.window = window_of(node), .groups = node->groups});
}

static xgr_pool_params pool_of(const xgr_payload_node* node) {
  return (xgr_pool_params){.window = window_of(node), .size = pair(node->size_height, node->size_width)};
}

/* A maximum over one dim is written as a pool whose window is that dim's bound, which a run may stay below. */
static bool spans_a_bound(const translator* self) {
  const xgr_payload_node* node = self->node;
  const xgr_shape* bounds = &self->payload->values[node->inputs[0]].bounds;
  const bool is_padded = (node->pad_top | node->pad_right | node->pad_bottom | node->pad_left) != 0;
  return !is_padded && node->dilation_height <= 1 && node->dilation_width <= 1 && bounds->rank == IMAGE_RANK &&
         ((node->size_height == bounds->dims[1] && node->size_width == 1) ||
          (node->size_width == bounds->dims[2] && node->size_height == 1));
}

static void translate_average_pool(translator* self) {
  xgr_pool_params params = pool_of(self->node);
  params.window.dilation = (xgr_ints){0};
  emit_computation(self, &params);
}

static void translate_max_pool(translator* self) {
  xgr_pool_params params = pool_of(self->node);
  params.may_overhang = spans_a_bound(self);
  emit_computation(self, &params);
}

static void translate_argmax_pool(translator* self) {
  xgr_pool_params params = pool_of(self->node);
  params.window.stride = params.window.dilation = (xgr_ints){0};
  params.may_overhang = spans_a_bound(self);
  emit_computation(self, &params);
}

static void translate_resize(translator* self) {
  const xgr_payload_node* node = self->node;
  emit_computation(self, &(xgr_resize_params){pair(node->size_height, node->size_width),
                                              (node->flags & XGR_PAYLOAD_ALIGN_CORNERS) != 0});
}

static void translate_mean(translator* self) {
  const xgr_payload_node* node = self->node;
  const xgr_reduce_params params = {{2, {-3, -2}}, (node->flags & XGR_PAYLOAD_KEEP_DIMS) != 0};
  emit_main(self, &params, NULL, declared_type(self));
  if (!xgr_range_is_full(node->range)) {
    xgr_value_id* result = &self->result->values[node->outputs[0]];
    *result = xgr_emit_clamp(&self->emitter, *result, node->range);
  }
}

static const struct {
  void (*translate)(translator* self);
  const xgr_op* op;
  const char* exported;
} translations[XGR_TAG_LIMIT] = {
#define XGR_TAG(tag, name, table, inputs, traits, how, op, aten) \
  [tag] = {translate_##how, &xgr_op_##op, "aten::" #aten},
#include "flatbuffer/xnnpack/tags.inc"
};

static xgr_status translate_node(translator* self, uint32_t index) {
  self->index = index;
  self->node = &self->payload->nodes[index];
  self->op = translations[self->node->tag].op;
  self->emitter.graph->provenance.exported = translations[self->node->tag].exported;
  for (uint32_t i = 0; i < self->node->input_count; i++) {
    XGR_TRY(read_value(self, self->node->inputs[i], &self->inputs[i]));
  }
  translations[self->node->tag].translate(self);
  return self->emitter.status;
}

static xgr_status translate_input(translator* self, uint32_t index, xgr_value_id plain) {
  const xgr_type type = self->payload->values[index].type;
  self->result->values[index] = type.quantization != NULL ? emit_typed(self, &xgr_op_reinterpret, plain, type) : plain;
  return self->emitter.status;
}

/* Nodes go by the ranks that follow from their inputs, as in XNNPACK. Only the host is promised the declared one. */
static xgr_status translate_output(translator* self, uint32_t index, xgr_value_id* out_value) {
  const xgr_shape* bounds = &self->payload->values[index].bounds;
  XGR_TRY(read_value(self, index, out_value));
  const xgr_array array = xgr_emitted(&self->emitter, *out_value);
  if (array.quantization != NULL) {
    *out_value = emit_typed(self, &xgr_op_reinterpret, *out_value, (xgr_type){array.dtype, NULL});
  }
  if (array.shape.rank != bounds->rank) {
    *out_value = emit_reshape(self, *out_value, bounds);
  }
  return self->emitter.status;
}

static xgr_status translate_all(translator* self, const xgr_value_id* inputs) {
  const xgr_payload* payload = self->payload;
  xgr_error* error = self->emitter.error;
  for (uint32_t i = 0; i < payload->inputs.count; i++) {
    XGR_TRY_IN(translate_input(self, payload->inputs.values[i], inputs[i]), error, "input %u", i);
  }
  for (uint32_t i = 0; i < payload->node_count; i++) {
    XGR_TRY_IN(translate_node(self, i), error, "node %u: %s", i, xgr_payload_tag_name(payload->nodes[i].tag));
  }
  for (uint32_t i = 0; i < payload->outputs.count; i++) {
    XGR_TRY_IN(translate_output(self, payload->outputs.values[i], &self->result->outputs[i]), error, "output %u", i);
  }
  return XGR_OK;
}

xgr_status xgr_payload_translate(const xgr_payload* payload, xgr_graph* graph, const xgr_value_id* inputs,
                                 xgr_region* region, xgr_translation* out_translation, xgr_error* error) {
  *out_translation = (xgr_translation){
      .values = xgr_region_allocate(region, payload->value_count, sizeof(xgr_value_id)),
      .nodes = xgr_region_allocate(region, payload->node_count, sizeof(uint32_t)),
      .outputs = xgr_region_allocate(region, payload->outputs.count, sizeof(xgr_value_id)),
  };
  if (out_translation->values == NULL || out_translation->nodes == NULL || out_translation->outputs == NULL) {
    return xgr_out_of_memory(error);
  }
  for (uint32_t i = 0; i < payload->value_count; i++) {
    out_translation->values[i] = XGR_NO_VALUE;
  }
  translator self = {.emitter = {graph, error, XGR_OK}, .payload = payload, .result = out_translation};
  const xgr_status status = translate_all(&self, inputs);
  graph->provenance.exported = NULL;
  /* The graph's checks blame their caller, but here it is the payload that is wrong. */
  return status == XGR_INVALID_ARGUMENT ? XGR_INVALID_MODEL : status;
}
