/* Loads and runs a whole exported program (.pte or .ptn), with no ExecuTorch present.
 *
 * A program holds what is shared: graphs, plans and packed weights. It is immutable, and any number of threads may
 * use it. An instance holds what is private: the arena, the state and a thread pool. It serves one call at a time. */
#ifndef XGR_PROGRAM_H
#define XGR_PROGRAM_H

#include "xgr/operator.h"
#include "xgr/options.h"

typedef struct xgr_program xgr_program;
typedef struct xgr_method xgr_method; /* Belongs to its program. */
typedef struct xgr_instance xgr_instance;

/* One .ptd file: a path, or else bytes that stay valid and unchanged while the program lives. */
typedef struct xgr_data_source {
  const char* path;
  const void* data;
  size_t size;
} xgr_data_source;

/* Shown each method's graph as the load goes on, on the caller's thread. xgr/inspect.h can print a snapshot, which
 * lasts only for the call. */
typedef struct xgr_snapshot xgr_snapshot;
typedef struct xgr_snapshot_observer {
  void* context;
  void (*show)(void* context, const xgr_snapshot* snapshot);
} xgr_snapshot_observer;

/* Told how far a long task is, on the caller's thread. The fraction never falls, and a task that succeeds ends at 1. */
typedef struct xgr_progress {
  void* context;
  void (*report)(void* context, double fraction);
} xgr_progress;

typedef struct xgr_program_options {
  size_t struct_size;
  xgr_allocator allocator; /* For the program and its instances, except weights that `weight_cache_enabled` shares. */
  const xgr_data_source* data;
  size_t data_count;
  /* These win over the process-wide options, and one that names a method wins over one that does not.
   * An unknown key or method, or a wrong type, fails the load. */
  const xgr_option* options;
  size_t option_count;
  xgr_snapshot_observer snapshots;
  const xgr_operator* operators; /* Of your own. Two with one name fail the load. */
  size_t operator_count;
  xgr_progress progress; /* Of the load, by the bytes of weights that it has packed. */
} xgr_program_options;

/* Loads a .pte, a .ptn or a bundled program (.bpte). Its files may then be changed or deleted. Only tables of 1 MiB or
 * more, such as embeddings, are left in them: a run fails with XGR_IO_ERROR if it needs a row that has been overwritten
 * before any run has read it. `options` may be NULL. */
XGR_API xgr_status xgr_program_load_file(const char* path, const xgr_program_options* options,
                                         xgr_program** out_program, xgr_error* error);

/* The same, for `size` bytes from `offset` on in an open file, such as an uncompressed asset of an APK. The descriptor
 * stays the caller's, keeps its position, and may be closed once this returns. */
XGR_API xgr_status xgr_program_load_descriptor(int descriptor, uint64_t offset, size_t size,
                                               const xgr_program_options* options, xgr_program** out_program,
                                               xgr_error* error);

/* Borrows `data`, which must stay valid and unchanged while the program lives. */
XGR_API xgr_status xgr_program_load_memory(const void* data, size_t size, const xgr_program_options* options,
                                           xgr_program** out_program, xgr_error* error);

/* Accepts NULL. The program lives on until its last instance is destroyed. */
XGR_API void xgr_program_destroy(xgr_program* program);

XGR_API size_t xgr_program_method_count(const xgr_program* program);

/* NULL if `index` is out of range. */
XGR_API const xgr_method* xgr_program_method(const xgr_program* program, size_t index);

/* Fails with XGR_NOT_FOUND, listing the methods that exist. */
XGR_API xgr_status xgr_program_find_method(const xgr_program* program, const char* name, const xgr_method** out_method,
                                           xgr_error* error);

/* What an input or output is in Python. All but None travel as tensors. */
typedef enum xgr_port_kind {
  XGR_PORT_TENSOR = 0,
  XGR_PORT_NONE = 1,   /* Its dtype is XGR_DTYPE_NONE. */
  XGR_PORT_SCALAR = 2, /* An int64, float64 or bool of rank 0. */
  XGR_PORT_STRING = 3  /* Its bytes, as uint8 of rank 1. */
} xgr_port_kind;

/* Describes an input or output. Set `struct_size`; the library fills the rest, with pointers into the program. */
typedef struct xgr_port_info {
  size_t struct_size;
  xgr_port_kind kind;
  xgr_dtype dtype;
  size_t rank;
  const int64_t* min_dims;  /* Equal to `max_dims` where a dim is fixed. */
  const int64_t* max_dims;  /* -1 where no bound is known. */
  const uint8_t* dim_order; /* The layout that needs no copy. Any other is accepted too. Never NULL. */
  const char* name;         /* Of an input that was exported as a keyword argument or in a dict. Otherwise "". */
} xgr_port_info;

XGR_API const char* xgr_method_name(const xgr_method* method);

/* Counts tensors only. Any other input was fixed at export, and is neither listed nor passed. */
XGR_API size_t xgr_method_input_count(const xgr_method* method);

/* An input that the method changes comes back as an extra output, ahead of the others. */
XGR_API size_t xgr_method_output_count(const xgr_method* method);

XGR_API xgr_status xgr_method_input_info(const xgr_method* method, size_t index, xgr_port_info* info, xgr_error* error);
XGR_API xgr_status xgr_method_output_info(const xgr_method* method, size_t index, xgr_port_info* info,
                                          xgr_error* error);

typedef struct xgr_instance_options {
  size_t struct_size;
  /* Includes the caller's thread. The most is what the affinity mask and the cgroup quota allow, and 0 takes the big
   * cores among those. It uses fewer if the system will not start them, and while other work keeps those cores busy. */
  size_t thread_count;
  size_t arena_limit; /* A run whose `arena_size` is larger fails with XGR_LIMIT_EXCEEDED. 0: no limit. */
  /* Memory of the caller's to use as the arena. A run needs XGR_ARENA_SLACK bytes more than its `arena_size`, or fails
   * with XGR_LIMIT_EXCEEDED. It holds nothing between calls, so instances that never run at once may share it. */
  void* arena;
  size_t arena_capacity;
  xgr_host_threads host_threads; /* They last while the instance does. `thread_count` is then taken as it is. */
} xgr_instance_options;

#define XGR_ARENA_SLACK 128

/* `options` may be NULL. */
XGR_API xgr_status xgr_instance_create(const xgr_program* program, const xgr_instance_options* options,
                                       xgr_instance** out_instance, xgr_error* error);

/* Accepts NULL. */
XGR_API void xgr_instance_destroy(xgr_instance* instance);

/* Runs `method`, and keeps its outputs for xgr_instance_output. The inputs are borrowed for the call and never
 * written. A repeat with the same shapes allocates nothing. After a failure the instance stays usable. */
XGR_API xgr_status xgr_instance_run(xgr_instance* instance, const xgr_method* method, const xgr_tensor* inputs,
                                    size_t input_count, xgr_error* error);

/* The same, with one buffer for each output. A buffer may be the memory of an input, but two must not overlap. */
XGR_API xgr_status xgr_instance_run_into(xgr_instance* instance, const xgr_method* method, const xgr_tensor* inputs,
                                         size_t input_count, const xgr_buffer* outputs, size_t output_count,
                                         xgr_error* error);

/* Makes the run in progress fail with XGR_CANCELLED, within tens of milliseconds, also inside a step. Its outputs then
 * hold anything; see xgr_instance_state_is_partial for the state. It has no effect on a later run. Any thread may call
 * it at any time while the instance lives, and so may an observer or a signal handler. */
XGR_API void xgr_instance_cancel(xgr_instance* instance);

/* From now on a run calls `condition` about every 20 ms, on the caller's thread, and is cancelled once that returns
 * true. This gives a deadline without a second thread. A shorter run never calls it. NULL ends this. */
XGR_API xgr_status xgr_instance_cancel_when(xgr_instance* instance, bool (*condition)(void* context), void* context,
                                            xgr_error* error);

/* An output of the method's last run, which must have succeeded. It stays valid until that method next runs or is
 * measured on this instance, and may be an input of that very run. Without a buffer, it is contiguous. */
XGR_API xgr_status xgr_instance_output(const xgr_instance* instance, const xgr_method* method, size_t index,
                                       xgr_tensor* out_tensor, xgr_error* error);

/* Promises that an input's contents stay as they are until it is released or held again. What depends only on held
 * inputs and constants is then computed by the next run alone, and kept. Runs must still pass the input, and are
 * refused unless it has this address, shape and dim order. Both calls end the life of the method's outputs. */
XGR_API xgr_status xgr_instance_hold_input(xgr_instance* instance, const xgr_method* method, size_t index,
                                           const xgr_tensor* input, xgr_error* error);

/* Frees what was kept for it. An input that is not held is left alone. */
XGR_API xgr_status xgr_instance_release_input(xgr_instance* instance, const xgr_method* method, size_t index,
                                              xgr_error* error);

/* Gives every mutable buffer its initial contents: those in the file, or else zeros. A refused call changes no state.
 * A run that fails after it has changed some says so in its message, and needs this or xgr_instance_restore_state. */
XGR_API xgr_status xgr_instance_reset_state(xgr_instance* instance, xgr_error* error);

/* True from such a failure until the state is reset or restored. */
XGR_API bool xgr_instance_state_is_partial(const xgr_instance* instance);

/* The bytes that xgr_instance_save_state would write now. Only what differs from the initial contents counts, so it
 * grows as a cache fills: ask again after each run. */
XGR_API size_t xgr_instance_saved_state_size(const xgr_instance* instance);

/* Copies the state of all methods. It can be restored into any instance of the same .pte and .ptd files, also by a
 * later xgr. */
XGR_API xgr_status xgr_instance_save_state(const xgr_instance* instance, void* buffer, size_t size, xgr_error* error);

/* Refuses, changing nothing, what is damaged, or was saved from other files or with buffers shared in another way. */
XGR_API xgr_status xgr_instance_restore_state(xgr_instance* instance, const void* saved, size_t size, xgr_error* error);

/* Set `struct_size`; the library fills the rest. All are bytes. */
typedef struct xgr_memory_info {
  size_t struct_size;
  size_t arena_size;          /* Intermediate tensors and scratch. An instance's methods share one arena. */
  size_t arena_lower_bound;   /* The most that is live at any one step. */
  size_t buffer_size;         /* Outputs, and the values that are kept between runs. */
  size_t state_size;          /* Mutable buffers, such as a KV cache. */
  size_t packed_weights_size; /* Of the whole program, or of the cache that it shares. Instances share them. */
  size_t constant_size;       /* The method's constants that are read as they are. Instances share them too. */
  size_t table_size; /* Those that are only indexed, such as embeddings. Large ones stay in their file until read. */
  size_t bookkeeping_size; /* The method's graph and plan, and this instance's tables for it. */
  size_t total_size;       /* All of these but the lower bound and the tables. */
  size_t peak_size;        /* The total, or an estimate of what loading took if that is more. */
} xgr_memory_info;

/* Plans `method` for inputs of these shapes, without running it or taking the arena. An input's `data` may be NULL
 * unless sizes depend on it. Steps whose sizes depend on computed data are not counted. A `cond`, `map` or `scan` that
 * reads only inputs is the exception: it needs their data, and is run. */
XGR_API xgr_status xgr_instance_measure(xgr_instance* instance, const xgr_method* method, const xgr_tensor* inputs,
                                        size_t input_count, xgr_memory_info* info, xgr_error* error);

/* Frees the arena, the outputs and all else that runs have left, such as after one with unusually large inputs. The
 * state stays, and so does the holding of inputs. Each method's next run plans afresh. */
XGR_API xgr_status xgr_instance_trim(xgr_instance* instance, xgr_error* error);

/* The memory of the method's last run. */
XGR_API xgr_status xgr_instance_memory(const xgr_instance* instance, const xgr_method* method, xgr_memory_info* info,
                                       xgr_error* error);

#endif
