/* Walks an MLX payload's chains. */
#include "flatbuffer/mlx/translate.h"

#include "flatbuffer/mlx/mlx.h"

typedef struct row {
  xgr_mlx_translation* translate;
  const xgr_op* op;
  const char* exported;
} row;

#define XGR_MLX_FIELD(...)
#define XGR_MLX_NODE(tag, name, translation, op, ...) [tag] = {xgr_mlx_##translation, &xgr_op_##op, "MLX " #name},
static const row rows[] = {
#include "flatbuffer/mlx/nodes.inc"
};

static xgr_array declared_array(const xgr_mlx_program* program, const xgr_mlx_field* arguments, uint32_t index) {
  if (index < arguments->count) {
    const xgr_mlx_item* item = &arguments->items[index];
    return item->kind == XGR_MLX_TENSOR ? xgr_mlx_tensor_array(&program->tensors[item->number])
                                        : (xgr_array){.dtype = XGR_INT64};
  }
  const uint32_t state = index - arguments->count;
  return state < xgr_mlx_state_count(program) ? xgr_mlx_tensor_array(xgr_mlx_state_tensor(program, state))
                                              : (xgr_array){.dtype = XGR_BOOL};
}

xgr_array xgr_mlx_source_array(const xgr_mlx_program* program, uint32_t index) {
  return declared_array(program, &program->inputs, index);
}

xgr_array xgr_mlx_result_array(const xgr_mlx_program* program, uint32_t index) {
  return declared_array(program, &program->outputs, index);
}

void xgr_mlx_translate_chain(xgr_mlx* m, int64_t index) {
  const xgr_mlx_chain* chain = &m->program->chains[index];
  xgr_emitter* e = m->emitter;
  if (e->status != XGR_OK) {
    return;
  }
  const xgr_provenance outer = e->graph->provenance;
  for (uint32_t i = 0; i < chain->count && e->status == XGR_OK; i++) {
    xgr_mlx at = {e, m->program, m->scope, &chain->nodes[i], rows[chain->nodes[i].tag].op, m->surveyed};
    e->graph->provenance.exported = rows[at.node->tag].exported;
    const xgr_value_id result = rows[at.node->tag].translate(&at);
    if (xgr_mlx_field_of(&at, "out")->count > 0) {
      xgr_mlx_assign(&at, xgr_mlx_int(&at, "out"), result);
    }
    if (e->status != XGR_OK) {
      xgr_error_prefix(e->error, "instruction %u of chain %d: %s", i, (int)index, at.node->name);
    }
  }
  e->graph->provenance = outer;
}

static void assign_constants(xgr_mlx* m) {
  for (uint32_t i = 0; i < m->program->constant_count; i++) {
    const xgr_mlx_tensor* tensor = &m->program->tensors[i];
    const xgr_constant constant = {.type.dtype = tensor->dtype,
                                   .shape = xgr_mlx_tensor_array(tensor).shape,
                                   .bytes = {tensor->data, tensor->data_size},
                                   .borrow = true};
    xgr_mlx_assign(m, i, xgr_emit_constant(m->emitter, &constant));
  }
}

/* The init chain depends on constants alone, so it is folded at load. What it leaves in a buffer is that buffer's
 * contents in the first call. */
static void start(xgr_mlx* m, const xgr_mlx_ports* ports) {
  xgr_emitter* e = m->emitter;
  const xgr_mlx_program* program = m->program;
  const xgr_value_id* states = ports->sources + program->inputs.count;
  const uint32_t started = program->init_uses_buffers ? program->buffer_count : 0;
  assign_constants(m);
  for (uint32_t i = 0; i < started; i++) {
    const xgr_value_id zero = xgr_emit_int(e, xgr_emitted_dtype(e, states[i]), 0);
    xgr_mlx_assign(m, xgr_mlx_state_slot(program, i), ports->results[i] = xgr_emit_expand_like(e, zero, states[i]));
  }
  if (program->init_chain >= 0) {
    xgr_mlx_translate_chain(m, program->init_chain);
  }
  const uint32_t count = xgr_mlx_state_count(program);
  for (uint32_t i = 0; i < count; i++) {
    const int64_t slot = xgr_mlx_state_slot(program, i);
    const xgr_value_id first = i < started ? xgr_mlx_read(m, slot) : XGR_NO_VALUE;
    const bool is_initialised = i < started && first != ports->results[i];
    xgr_mlx_assign(m, slot,
                   is_initialised ? xgr_emit(e, &xgr_op_where, NULL, states[count], states[i], first) : states[i]);
  }
  for (uint32_t i = 0; i < program->inputs.count; i++) {
    xgr_mlx_assign(m, program->inputs.items[i].number, ports->sources[i]);
  }
}

xgr_status xgr_mlx_translate(const xgr_mlx_program* program, xgr_graph* graph, const xgr_mlx_ports* ports,
                             xgr_error* error) {
  xgr_emitter emitter = {graph, error, XGR_OK};
  xgr_mlx_scope scope = {.graph = graph, .values.allocator = xgr_graph_allocator(graph)};
  xgr_mlx m = {.emitter = &emitter, .program = program, .scope = &scope, .surveyed = ports->surveyed};
  start(&m, ports);
  xgr_mlx_translate_chain(&m, program->main_chain);
  const uint32_t outputs = program->outputs.count;
  for (uint32_t i = 0; i < outputs + xgr_mlx_state_count(program); i++) {
    ports->results[i] =
        xgr_mlx_read(&m, i < outputs ? program->outputs.items[i].number : xgr_mlx_state_slot(program, i - outputs));
  }
  xgr_mlx_scope_free(&scope);
  return emitter.status == XGR_INVALID_ARGUMENT ? XGR_INVALID_MODEL : emitter.status;
}
