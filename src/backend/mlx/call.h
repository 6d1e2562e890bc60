/* Puts one call of MLXBackend into a graph. */
#ifndef XGR_BACKEND_MLX_CALL_H
#define XGR_BACKEND_MLX_CALL_H

#include "backend/settings.h"
#include "flatbuffer/mlx/translate.h"
#include "xgr/inspect.h"

#define XGR_MLX_BACKEND_ID "MLXBackend"

/* It adds the payload's own nodes, or with `use_graph_runtime` off one opaque node that MLX runs, if MLX can. The
 * strings in `out_info` live forever. */
xgr_status xgr_mlx_call_append(const xgr_delegate_call* call, const xgr_settings* settings, xgr_delegate_info* out_info,
                               xgr_error* error);

/* mlx/op.c. NULL if MLX can run the program, and otherwise why not. */
const char* xgr_mlx_obstacle(const xgr_mlx_program* program);

/* The program must live in the graph's region. MLX copies its constants. */
xgr_status xgr_mlx_append_opaque(const xgr_mlx_program* program, xgr_graph* graph, const xgr_mlx_ports* ports,
                                 xgr_error* error);

#endif
