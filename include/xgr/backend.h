/* ExecuTorch's XnnpackBackend as a C API: runs the payload of one delegate call, for a host that has read the program
 * around it. The options are those of xgr/options.h.
 * It takes the payloads of MLXBackend too, which it knows by their header. Their ints are int64 arguments of rank 0,
 * and their mutable buffers belong to the delegate.
 *
 * Different delegates may be used from different threads; those that share an arena wait for each other, and
 * one that finds a shared pool in use works alone meanwhile. One delegate serves one call at a time.
 */
#ifndef XGR_BACKEND_H
#define XGR_BACKEND_H

#include "xgr/inspect.h"
#include "xgr/options.h"

/* Sets process-wide options, which later loads start from. So do those of xgr/program.h, except for
 * `use_graph_runtime`. Thread-safe.
 * An unknown key is ignored. A wrong type or value fails with XGR_INVALID_ARGUMENT; the other options still apply.
 * `save_weight_cache_on_disk` fails with XGR_IO_ERROR if a file cannot be written, or is not one of xgr's. */
XGR_API xgr_status xgr_backend_set_options(const xgr_option* options, size_t count, xgr_error* error);

/* Reads a process-wide option. The key in the result lives forever, and a string until this thread's next call.
 * Thread-safe. Fails with XGR_NOT_FOUND. */
XGR_API xgr_status xgr_backend_get_option(const char* key, xgr_option* out_option, xgr_error* error);

typedef struct xgr_delegate xgr_delegate;

/* Looks up named data: the weights that a .pte or .ptd file holds outside the payload. It is called only during
 * xgr_delegate_init, on that thread, and perhaps several times for one key. `key` has `key_size` bytes and no NUL.
 * The bytes may be used in place, so they must stay valid and unchanged while the delegate lives; they need no
 * alignment or padding. Any status but XGR_OK fails the load with that status; use XGR_NOT_FOUND for an unknown key. */
typedef xgr_status xgr_find_data(void* context, const char* key, size_t key_size, const void** out_data,
                                 size_t* out_size);

/* Nothing that it points to is used after xgr_delegate_init, except the allocator and the host's threads. */
typedef struct xgr_delegate_options {
  size_t struct_size;
  xgr_allocator allocator; /* A shared arena and a shared cache of weights come from the C library instead. */
  /* These win over the process-wide options. As in ExecuTorch, one with an unknown key or a wrong type is ignored, and
   * one with a wrong value fails the load. Their `method` is not read. */
  const xgr_option* runtime_specs;
  size_t runtime_spec_count;
  xgr_find_data* find_data; /* NULL: there is no named data. */
  void* find_data_context;
  size_t thread_count; /* Includes the caller's thread. 0: the big cores that the process may use. */
  /* True: use the one pool of `thread_count` threads that all such delegates share, rather than a pool of its own. */
  bool shares_threads;
  /* True: workers spin for some milliseconds after a call, ready for the next delegate, rather than sleep at once. */
  bool keeps_workers_spinning;
  /* Any address that stands for the model. With `workspace_sharing_mode` 1, delegates with the same share an arena. */
  const void* model;
  /* Optional. Before a successful init returns, it is called with `find_data_context` once for each address from
   * `find_data` whose bytes have been packed or copied, and which the host may now free. */
  void (*release_data)(void* context, const void* data);
  /* True: that call may come as soon as the bytes have been packed, which lowers the peak. The init may still fail. */
  bool releases_data_early;
  xgr_host_threads host_threads; /* `keeps_workers_spinning` does not apply to them. */
} xgr_delegate_options;

/* Loads a payload and packs its weights. The payload may be freed afterwards, and `options` may be NULL.
 * Fails with XGR_INVALID_MODEL for a damaged payload, XGR_UNSUPPORTED for one that needs what xgr lacks, and
 * XGR_NOT_FOUND for missing named data; `*out_delegate` is then NULL. */
XGR_API xgr_status xgr_delegate_init(const void* payload, size_t size, const xgr_delegate_options* options,
                                     xgr_delegate** out_delegate, xgr_error* error);

/* Accepts NULL. No call may be running. */
XGR_API void xgr_delegate_destroy(xgr_delegate* delegate);

/* One argument of the delegate call: a dense tensor of the caller's. The payload says which are inputs and which are
 * outputs. One that it does not use, such as an integer, is never looked at and may be all zeros.
 *
 * A quantised tensor is its plain integers. Rank 0 stands for the payload's [1]. An output of indices may be int32 or
 * int64. The layout of this struct never changes. */
typedef struct xgr_argument {
  xgr_dtype dtype;
  size_t rank;
  /* `rank` sizes, in PyTorch's order. An input's must be within the payload's bounds. An output's are overwritten. */
  int64_t* dims;
  /* The dims from outermost to innermost in memory, as at export. NULL: 0, 1, 2...
   * Where dims of size 1 make a channels-last tensor contiguous too, the exporter describes it as contiguous. That is
   * recognised from `dims`, so an output's should at first be its upper bounds, as they are in ExecuTorch. */
  const uint8_t* dim_order;
  void* data;      /* Needs no padding. An input's is never written. */
  size_t capacity; /* Bytes at `data`. */
} xgr_argument;

/* Runs the payload on all the arguments of the call, in their order. They are borrowed for the call.
 * Shapes may change from call to call, and a repeat with the same shapes allocates nothing.
 * Fails with XGR_INVALID_ARGUMENT for a wrong type or shape or too small a capacity, and with XGR_BUSY during another
 * call. After a failure the outputs hold nothing useful, but the delegate stays usable. */
XGR_API xgr_status xgr_delegate_execute(xgr_delegate* delegate, const xgr_argument* arguments, size_t count,
                                        xgr_error* error);

/* The same, observed for this call. On the legacy path the whole payload is one step. `observation` may be NULL. */
XGR_API xgr_status xgr_delegate_execute_observed(xgr_delegate* delegate, const xgr_argument* arguments, size_t count,
                                                 const xgr_observation* observation, xgr_error* error);

/* Tells which path runs the payload, and why. Even with `use_graph_runtime` off, the graph runtime takes a payload
 * that XNNPACK cannot run correctly. The strings live forever. May be called from any thread. */
XGR_API xgr_status xgr_delegate_get_info(const xgr_delegate* delegate, xgr_delegate_info* info, xgr_error* error);

#endif
