/* An MLX payload, parsed into plain structs that C++ can read too. Every slot and chain that it names exists, and the
 * chains form trees of limited depth. Types and shapes are checked only when it is translated or run. */
#ifndef XGR_FLATBUFFER_MLX_PROGRAM_H
#define XGR_FLATBUFFER_MLX_PROGRAM_H

#include "core/limits.h"
#include "xgr/types.h"

typedef enum xgr_mlx_item_kind { XGR_MLX_LITERAL, XGR_MLX_TENSOR, XGR_MLX_SCALAR } xgr_mlx_item_kind;

typedef struct xgr_mlx_item {
  xgr_mlx_item_kind kind;
  int64_t number;   /* An integer, an xgr_dtype, a chain, or a slot. Scalar slots are numbered after the tensors'. */
  double real;      /* Any literal. */
  const char* text; /* Only MetalKernel has strings. */
} xgr_mlx_item;

/* One that is not a list has one item, or none if it is absent or is text. */
typedef struct xgr_mlx_field {
  const char* name;
  bool is_list, is_output;
  uint32_t count;
  const xgr_mlx_item* items;
  char text[16]; /* Cut to fit: it is always the name of a mode. */
} xgr_mlx_field;

typedef struct xgr_mlx_node {
  uint8_t tag;
  const char* name;
  uint32_t field_count;
  const xgr_mlx_field* fields;
} xgr_mlx_node;

typedef struct xgr_mlx_chain {
  uint32_t count;
  const xgr_mlx_node* nodes;
} xgr_mlx_chain;

/* A slot that is not a temporary. */
typedef struct xgr_mlx_tensor {
  xgr_dtype dtype; /* XGR_DTYPE_NONE if the payload does not say. */
  uint32_t rank;
  int64_t dims[XGR_MAX_RANK]; /* -1 where it is dynamic. */
  const char* name;           /* In the payload, and not NUL-terminated. A constant's is its key in the named data. */
  size_t name_size;
  const void* data; /* Of a constant, once it has been looked up. It may be unaligned. */
  size_t data_size;
} xgr_mlx_tensor;

/* The keys and the values of one layer of UpdateAndAttend, as [batch, heads, positions, width]. */
typedef struct xgr_mlx_cache {
  int64_t layer;
  int64_t window; /* How many keys a token sees, with its own. 0: all. */
  xgr_mlx_tensor tensors[2];
} xgr_mlx_cache;

enum { XGR_MLX_POSITION_AXIS = 2 };

/* Tensor slots are constants, inputs, outputs, mutable buffers and temporaries, in this order. */
typedef struct xgr_mlx_program {
  uint32_t constant_count, first_buffer, buffer_count, tensor_count, scalar_count;
  xgr_mlx_tensor* tensors; /* Up to the last buffer. */
  uint32_t chain_count, main_chain;
  int32_t init_chain; /* -1: none. */
  const xgr_mlx_chain* chains;
  xgr_mlx_field inputs, outputs; /* The slots of the call's arguments. */
  bool init_uses_buffers;
  uint32_t cache_count; /* 0 until xgr_mlx_find_caches. */
  xgr_mlx_cache* caches;
} xgr_mlx_program;

/* The states are the mutable buffers, and then the two halves of each cache, whose slots follow the scalars'. */
static inline uint32_t xgr_mlx_state_count(const xgr_mlx_program* program) {
  return program->buffer_count + 2 * program->cache_count;
}

static inline int64_t xgr_mlx_state_slot(const xgr_mlx_program* program, uint32_t state) {
  return state < program->buffer_count
             ? program->first_buffer + state
             : program->tensor_count + program->scalar_count + (state - program->buffer_count);
}

static inline const xgr_mlx_tensor* xgr_mlx_state_tensor(const xgr_mlx_program* program, uint32_t state) {
  const uint32_t half = state - program->buffer_count;
  return state < program->buffer_count ? &program->tensors[program->first_buffer + state]
                                       : &program->caches[half / 2].tensors[half % 2];
}

#ifdef __cplusplus
extern "C" {
#endif

/* An absent field if the node has none of that name. */
const xgr_mlx_field* xgr_mlx_find_field(const xgr_mlx_node* node, const char* name);

/* A convolution's `name`, or its name_d, name_h and name_w. Returns how many there are. */
uint32_t xgr_mlx_spatial_field(const xgr_mlx_node* node, const char* name, int64_t out_numbers[3]);

/* The index of an UpdateAndAttend's cache. */
uint32_t xgr_mlx_cache_of(const xgr_mlx_program* program, const xgr_mlx_node* node);

/* The type that ExecuTorch numbers so, or XGR_DTYPE_NONE. */
xgr_dtype xgr_mlx_dtype(uint8_t code);

#ifdef __cplusplus
}
#endif

#endif
