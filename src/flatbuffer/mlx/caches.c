#include "flatbuffer/mlx/caches.h"

#include <string.h>

#include "core/numbers.h"
#include "flatbuffer/mlx/translate.h"
#include "ir/shapes.h"

enum { MOST_CACHES = 1024 };

static xgr_status note_layer(xgr_mlx_program* program, const xgr_mlx_node* node, xgr_region* region, xgr_error* error) {
  const xgr_mlx_field* layer = xgr_mlx_find_field(node, "layer_id");
  if (layer->count == 0 || layer->items->number < 0 || xgr_mlx_find_field(node, "scale")->count == 0) {
    return xgr_fail(error, XGR_INVALID_MODEL, "UpdateAndAttend lacks its layer_id or its scale");
  }
  if (xgr_mlx_cache_of(program, node) < program->cache_count) {
    return XGR_OK;
  }
  if (program->cache_count == MOST_CACHES) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "it has more caches than the limit of %d", MOST_CACHES);
  }
  program->caches =
      program->caches != NULL ? program->caches : xgr_region_allocate(region, MOST_CACHES, sizeof *program->caches);
  if (program->caches == NULL) {
    return xgr_out_of_memory(error);
  }
  const xgr_mlx_tensor unseen = {.dtype = XGR_FLOAT32, .rank = 4, .dims = {1, 1, 1, 1}, .name = ""};
  program->caches[program->cache_count++] = (xgr_mlx_cache){.layer = layer->items->number, .tensors = {unseen, unseen}};
  return XGR_OK;
}

/* The inputs are those of a call with one token. */
static xgr_status translate_for_shapes(xgr_mlx_program* program, xgr_graph* graph, xgr_error* error) {
  const uint32_t count = program->inputs.count + xgr_mlx_state_count(program) + 1;
  xgr_mlx_ports ports = {
      .sources = xgr_region_allocate(&graph->region, count, sizeof *ports.sources),
      .results = xgr_region_allocate(&graph->region, count + program->outputs.count, sizeof *ports.results),
      .surveyed = program->caches};
  if (ports.sources == NULL || ports.results == NULL) {
    return xgr_out_of_memory(error);
  }
  for (uint32_t i = 0; i < count; i++) {
    xgr_array like = xgr_mlx_source_array(program, i);
    for (uint32_t d = 0; d < like.shape.rank; d++) {
      like.shape.dims[d] = like.shape.dims[d] == XGR_UNKNOWN ? 1 : like.shape.dims[d];
    }
    const xgr_port port = xgr_port_make(&like.shape, true);
    XGR_TRY(xgr_graph_append_input(graph, xgr_array_type(&like), &port, &ports.sources[i], error));
  }
  return xgr_mlx_translate(program, graph, &ports, error);
}

xgr_status xgr_mlx_find_caches(xgr_mlx_program* program, xgr_region* region, xgr_error* error) {
  for (uint32_t c = 0; c < program->chain_count; c++) {
    for (uint32_t n = 0; n < program->chains[c].count; n++) {
      const xgr_mlx_node* node = &program->chains[c].nodes[n];
      XGR_TRY(strcmp(node->name, "UpdateAndAttend") == 0 ? note_layer(program, node, region, error) : XGR_OK);
    }
  }
  if (program->cache_count == 0) {
    return XGR_OK;
  }
  xgr_graph* graph = NULL;
  XGR_TRY(xgr_graph_create(&region->allocator, &graph, error));
  const xgr_status status = translate_for_shapes(program, graph, error);
  xgr_graph_destroy(graph);
  return status;
}

static bool names_slot(const xgr_mlx_node* node, const char* name, int64_t slot) {
  const xgr_mlx_field* field = xgr_mlx_find_field(node, name);
  return field->count > 0 && field->items->number == slot;
}

/* The last node before `end` whose `out` is that slot, or NULL. */
static const xgr_mlx_node* last_writer(const xgr_mlx_chain* chain, const xgr_mlx_node* end, int64_t slot) {
  while (end > chain->nodes) {
    if (names_slot(--end, "out", slot)) {
      return end;
    }
  }
  return NULL;
}

size_t xgr_mlx_state_positions(const xgr_mlx_program* program, uint32_t state) {
  const xgr_mlx_tensor* tensor = xgr_mlx_state_tensor(program, state);
  if (state >= program->buffer_count) {
    return (size_t)tensor->dims[XGR_MLX_POSITION_AXIS];
  }
  const int64_t slot = xgr_mlx_state_slot(program, state);
  const xgr_mlx_chain* chain = &program->chains[program->main_chain];
  const xgr_mlx_node* node = last_writer(chain, chain->nodes + chain->count, slot);
  while (node != NULL && strcmp(node->name, "IdCopy") == 0) {
    node = last_writer(chain, node, xgr_mlx_find_field(node, "x")->items->number);
  }
  if (node == NULL || !names_slot(node, "dst", slot) || last_writer(chain, node, slot) != NULL) {
    return 0;
  }
  const xgr_mlx_item* axis = xgr_mlx_find_field(node, "axis")->items;
  const xgr_mlx_field* start = xgr_mlx_find_field(node, "start");
  const bool moves = start->count == 0 || start->items->kind != XGR_MLX_LITERAL;
  return moves && axis->kind == XGR_MLX_LITERAL && axis->number >= -(int64_t)tensor->rank && axis->number < tensor->rank
             ? (size_t)tensor->dims[xgr_axis_index(axis->number, tensor->rank)]
             : 0;
}
