/* MLX itself, as one foreign node. */
#ifndef XGR_BACKEND_MLX_OP_H
#define XGR_BACKEND_MLX_OP_H

#include "backend/settings.h"
#include "flatbuffer/mlx/translate.h"

bool xgr_mlx_is_linked(void);
bool xgr_mlx_has_metal(const xgr_settings* settings);

/* The program must live in the graph's region, and have an output. If the node `keeps_states`, they are not among its
 * results, and must be marked `is_foreign`. Otherwise each call copies them in and out. */
xgr_status xgr_mlx_append_foreign(const xgr_mlx_program* program, const xgr_settings* settings, bool keeps_states,
                                  xgr_graph* graph, const xgr_mlx_ports* ports, xgr_error* error);

#endif
