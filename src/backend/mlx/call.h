/* Puts one call of MLXBackend into a graph. */
#ifndef XGR_BACKEND_MLX_CALL_H
#define XGR_BACKEND_MLX_CALL_H

#include "backend/settings.h"
#include "flatbuffer/mlx/payload.h"
#include "xgr/inspect.h"

#define XGR_MLX_BACKEND_ID "MLXBackend"

/* What a program tells of its caches, through its methods without inputs. `read` gives the integer at `index` of that
 * method's result, and leaves the number alone if there is no such method. A lone payload has no `read`. */
typedef struct xgr_mlx_metadata {
  void* context;
  xgr_status (*read)(void* context, const char* method, int64_t index, int64_t* number, xgr_error* error);
} xgr_mlx_metadata;

/* It adds the payload's own nodes, or one foreign node that MLX runs. The strings in `out_info` live forever. */
xgr_status xgr_mlx_call_append(const xgr_delegate_call* call, const xgr_settings* settings, xgr_mlx_metadata metadata,
                               xgr_delegate_info* out_info, xgr_error* error);

#endif
