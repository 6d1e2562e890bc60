/* Translates an MLX payload into the IR's primitives. */
#ifndef XGR_FLATBUFFER_MLX_TRANSLATE_H
#define XGR_FLATBUFFER_MLX_TRANSLATE_H

#include "flatbuffer/mlx/payload.h"

/* The values that one call has in the graph. Either path gives the results from the sources. */
typedef struct xgr_mlx_ports {
  /* The inputs, then the states. If there are buffers and an init chain, then a bool that is false until the first call
   * has run: until then the buffers hold what that chain gives them. */
  xgr_value_id* sources;
  uint32_t source_count;
  xgr_value_id* results;   /* The outputs, then the states' new contents. */
  xgr_mlx_cache* surveyed; /* If not NULL, the graph is made only for the shapes of the caches, which are noted here. */
} xgr_mlx_ports;

/* The declared type and shape of one of the sources, and of one of the results. */
xgr_array xgr_mlx_source_array(const xgr_mlx_program* program, uint32_t index);
xgr_array xgr_mlx_result_array(const xgr_mlx_program* program, uint32_t index);

static inline bool xgr_mlx_has_start_flag(const xgr_mlx_program* program) {
  return program->buffer_count > 0 && program->init_chain >= 0;
}

xgr_status xgr_mlx_translate(const xgr_mlx_program* program, xgr_graph* graph, const xgr_mlx_ports* ports,
                             xgr_error* error);

#endif
