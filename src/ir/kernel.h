/* The interface between the executor and whatever computes a step: an in-tree kernel, XNNPACK, or a whole delegate.
 *
 *   set_up    once for the model     what instances share and never change, such as packed weights
 *   prepare   once for an instance   private state, undone by `release`
 *   reshape   when shapes change     shapes and strides are final, data is not yet placed; reports scratch
 *   execute   every run              allocates nothing
 *
 * Only `execute` is required. Outputs are dense but for `row_stride`. A step whose outputs are all empty is neither
 * reshaped nor executed, unless its operator has an effect. */
#ifndef XGR_IR_KERNEL_H
#define XGR_IR_KERNEL_H

#include "core/parallel/parallel.h"
#include "ir/op.h"
#include "ir/target.h"
#include "memory/weight_store.h"
#include "xgr/inspect.h"

/* Told which borrowed bytes (constants and scales) a plan goes on reading. Any function may be NULL. */
typedef struct xgr_constant_listener {
  void* context;
  void (*is_spent)(void* context, xgr_bytes bytes);  /* By one user; another may still need them. */
  void (*is_needed)(void* context, xgr_bytes bytes); /* Whatever this is never told of is not read after loading. */

  /* So many bytes of a constant have been read, which will be spent when the rest have been. */
  void (*is_partly_spent)(void* context, size_t size);

  /* Nothing in the graph will read the constant that starts there again. It is told of only some such. */
  void (*is_unread)(void* context, const void* address);

  /* Both or neither. A large table of which a step reads only some rows is told to the first instead of `is_needed`.
   * The second is then given each row before it is read, on the thread of the run. */
  void (*is_indexed)(void* context, xgr_bytes bytes);
  xgr_status (*fetch)(void* context, xgr_bytes row, xgr_error* error);
} xgr_constant_listener;

/* Tells the listener of an array's scales, and of its bytes if it is a borrowed constant. */
void xgr_report_constant(const xgr_constant_listener* listener, const xgr_array* array, bool is_spent);

/* Tells it that the scales are needed, whatever becomes of the rest. */
void xgr_report_scales(const xgr_constant_listener* listener, const xgr_array* array);

/* What a kernel may use at load. */
typedef struct xgr_load_context {
  xgr_region* region; /* Lives as long as the model. */
  xgr_weight_store* weights;
  xgr_cpu_features cpu;
  xgr_constant_listener listener; /* For a kernel that has constants of its own, beside its inputs. */
} xgr_load_context;

/* What `set_up` hands back. */
typedef struct xgr_set_up_result {
  const void* shared;
  uint32_t packed_inputs; /* Bit i: constant input i has been packed, and its bytes will not be read again. */
} xgr_set_up_result;

/* What a kernel may use in an instance. */
typedef struct xgr_run_context {
  xgr_allocator allocator;
  pthreadpool_t pool;
  void* const* runner_states; /* By xgr_runner: what its `open` has made. A trim replaces them. */
  xgr_cpu_features cpu;
  xgr_digest seed; /* Of random numbers. None: they come from the system. */
} xgr_run_context;

/* One step of one instance. */
typedef struct xgr_invocation {
  xgr_call call;
  const xgr_kernel* kernel;
  const xgr_run_context* context;
  const void* shared;           /* From `set_up`. */
  void* state;                  /* The kernel's own. */
  size_t scratch_size;          /* Set by `reshape`; it is 0 beforehand. */
  void* scratch;                /* For `execute`: aligned, padded, and holding nothing from an earlier run. */
  struct xgr_invocation* parts; /* For a kernel that drives others: see xgr_work. */
  size_t part_count;
  size_t row_stride; /* For `execute`: 0, or the elements between the runs of output 0's last dim. */
} xgr_invocation;

#define XGR_ALL_INPUTS UINT32_MAX

/* In the masks below, the last bit stands for every later input too. */
static inline bool xgr_input_in_mask(uint32_t mask, uint32_t input) {
  return (mask >> (input < 31 ? input : 31) & 1U) != 0;
}

struct xgr_kernel {
  const char* name;
  xgr_runner runner;          /* 0 means XGR_RUNNER_IN_TREE. Any other may read XGR_OVERREAD past a tensor's end. */
  uint32_t strided_inputs;    /* These may have any strides. The others are dense. */
  uint32_t transposed_inputs; /* Those of them that it reads as fast when their last dim is not contiguous. */
  uint32_t in_place_inputs;   /* Output 0 may be put on top of one of these that has its shape and element size. */
  bool spaces_rows;           /* It obeys `row_stride`, unless the node has a fourth input. */
  bool flushes;               /* Subnormal numbers count as zero in it, wherever its nodes come from. */

  /* NULL if it takes the node, or else why not, in words that live forever. Rules on shape, type and target only. */
  const char* (*declines)(const xgr_call* call, const xgr_target* target);

  const void* variant; /* What the kernels of one family know of each other. */

  /* XGR_UNSUPPORTED from here sends the nodes to the next runner. */
  xgr_status (*set_up)(const xgr_call* call, const xgr_load_context* context, xgr_set_up_result* result,
                       xgr_error* error);
  xgr_status (*prepare)(xgr_invocation* step, xgr_error* error);
  xgr_status (*reshape)(xgr_invocation* step, xgr_error* error);
  xgr_status (*execute)(xgr_invocation* step, xgr_error* error);
  void (*trim)(xgr_invocation* step);    /* Frees what `reshape` took. That is called again before `execute`. */
  void (*release)(xgr_invocation* step); /* Also called if `prepare` failed. */
};

/* The `variant` of the kernel of an XGR_OP_FOREIGN, which has this in place of `reshape` and `execute`. Like control
 * flow, it runs while shapes are worked out. */
typedef struct xgr_foreign_kernel {
  /* Gives each output its shape and dense data, in memory of its own that lasts until it next runs or is trimmed. With
   * `only_shapes` it changes nothing, and inputs may lack data. It sets the flag as it first changes a state. */
  xgr_status (*run)(xgr_invocation* step, bool only_shapes, bool* has_changed_state, xgr_error* error);

  /* It reads an input that is a state with `is_foreign` only once, and then keeps the contents. The first of these
   * writes them back, and the second makes it read them again. */
  xgr_status (*write_states)(xgr_invocation* step, xgr_error* error);
  void (*forget_states)(xgr_invocation* step);
} xgr_foreign_kernel;

#endif
