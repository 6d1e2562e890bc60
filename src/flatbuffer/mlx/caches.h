/* The caches of UpdateAndAttend. ExecuTorch leaves them to its host, so the payload does not describe them. */
#ifndef XGR_FLATBUFFER_MLX_CACHES_H
#define XGR_FLATBUFFER_MLX_CACHES_H

#include "flatbuffer/mlx/payload.h"

/* Gives the program a cache for each layer, with no window, and room for one position. The rest of its shape and its
 * type are those that the keys and values turn out to have. The constants must have been found. */
xgr_status xgr_mlx_find_caches(xgr_mlx_program* program, xgr_region* region, xgr_error* error);

/* How many positions a state holds, if the main chain only ever replaces some along one axis. Otherwise 0. */
size_t xgr_mlx_state_positions(const xgr_mlx_program* program, uint32_t state);

#endif
