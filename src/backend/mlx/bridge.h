/* The C face of the bridge to libmlx, whose C++ is in mlx/. A build without MLX has no bridge. */
#ifndef XGR_BACKEND_MLX_BRIDGE_H
#define XGR_BACKEND_MLX_BRIDGE_H

#include "flatbuffer/mlx/program.h"
#include "xgr/status.h"

typedef struct xgr_mlx_model xgr_mlx_model;

/* The sources and results are those of xgr_mlx_ports. A failure's message is MLX's own, and may have any bytes. */
typedef struct xgr_mlx_bridge {
  bool (*runs)(const char* node_name);

  /* Copies the constants and runs the init chain. The program must outlive the model. */
  xgr_status (*load)(const xgr_mlx_program* program, xgr_mlx_model** out_model, xgr_error* error);
  void (*destroy)(void* model);

  /* Gives each result its shape. One with `data` is also computed, in its `dtype`, and must have the shape that it
   * had. Calls take turns, as MLX's arrays may not be shared between threads that run at once. */
  xgr_status (*run)(const xgr_mlx_model* model, const xgr_mlx_tensor* sources, xgr_mlx_tensor* results,
                    xgr_error* error);
} xgr_mlx_bridge;

#ifdef __cplusplus
extern "C" const xgr_mlx_bridge xgr_mlx_on_libmlx;
#else
extern const xgr_mlx_bridge xgr_mlx_on_libmlx;
#endif

#endif
