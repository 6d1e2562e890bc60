/* The C face of the bridge to libmlx, whose C++ is in mlx/. A build without MLX has no bridge. */
#ifndef XGR_BACKEND_MLX_BRIDGE_H
#define XGR_BACKEND_MLX_BRIDGE_H

#include "flatbuffer/mlx/program.h"
#include "xgr/status.h"

/* A model has the constants, and never changes. A session has one instance's states, and serves one call at a time.
 * Both keep their arrays on the device. */
typedef struct xgr_mlx_model xgr_mlx_model;
typedef struct xgr_mlx_session xgr_mlx_session;

typedef enum xgr_mlx_device { XGR_MLX_DEFAULT_DEVICE, XGR_MLX_CPU, XGR_MLX_GPU } xgr_mlx_device;

typedef struct xgr_mlx_options {
  xgr_mlx_device device;
  int64_t clear_cache_interval; /* In a session's calls. 0 or less: never. */
} xgr_mlx_options;

/* The sources and results are those of xgr_mlx_ports. The states among the sources are read only if the session has
 * none. */
typedef struct xgr_mlx_call {
  const xgr_mlx_tensor* sources;
  xgr_mlx_tensor* results; /* Each has its type and rank, and gets its dims and data. */
  uint32_t result_count;   /* It may leave out the states. */
  uint64_t entropy;
  bool only_shapes;        /* Nothing is then computed or changed, and a source without data counts as zeros. */
  bool* has_changed_state; /* Set even if the call goes on to fail. */
} xgr_mlx_call;

/* A failure's message is MLX's own, and may have any bytes. */
typedef struct xgr_mlx_bridge {
  bool (*has_metal)(xgr_mlx_device device);

  /* Copies the constants and runs the init chain. The program must outlive the model, and that its sessions. */
  xgr_status (*load)(const xgr_mlx_program* program, xgr_mlx_options options, xgr_mlx_model** out_model,
                     xgr_error* error);
  void (*destroy)(void* model);

  xgr_status (*open)(const xgr_mlx_model* model, xgr_mlx_session** out_session, xgr_error* error);
  void (*close)(xgr_mlx_session* session);

  /* The results' data lasts until the next call, or `drop_results`. */
  xgr_status (*run)(xgr_mlx_session* session, const xgr_mlx_call* call, xgr_error* error);
  void (*drop_results)(xgr_mlx_session* session);

  /* Copies the states into the data of `states`, if they have changed since they were last read or written. */
  xgr_status (*write_states)(xgr_mlx_session* session, const xgr_mlx_tensor* states, xgr_error* error);
  void (*drop_states)(xgr_mlx_session* session);
} xgr_mlx_bridge;

#ifdef __cplusplus
extern "C" const xgr_mlx_bridge xgr_mlx_on_libmlx;
#else
extern const xgr_mlx_bridge xgr_mlx_on_libmlx;
#endif

#endif
