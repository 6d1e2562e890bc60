/* Reads the payload of an MLXBackend call. */
#ifndef XGR_FLATBUFFER_MLX_PAYLOAD_H
#define XGR_FLATBUFFER_MLX_PAYLOAD_H

#include "flatbuffer/delegate_call.h"
#include "flatbuffer/mlx/program.h"

static inline bool xgr_is_mlx_payload(xgr_bytes payload) { return xgr_bytes_have_magic(payload, 4, "MLX0"); }

/* The result lives in `region`, and points into the payload. */
xgr_status xgr_mlx_parse(xgr_bytes payload, xgr_region* region, xgr_mlx_program* out_program, xgr_error* error);

/* Gives each constant its data, which is checked against its type and shape. */
xgr_status xgr_mlx_find_constants(xgr_mlx_program* program, const xgr_named_data* named_data, xgr_error* error);

/* Type and shape, without data. */
xgr_array xgr_mlx_tensor_array(const xgr_mlx_tensor* tensor);

/* Lists the slots, the constants and the chains. */
void xgr_mlx_print(const xgr_mlx_program* program, xgr_writer writer);

#endif
