/* Shows what xgr made of a method: its graph, and who runs each step. Names of operators and kernels, reasons and
 * the printed text are for people, and may change between versions. */
#ifndef XGR_INSPECT_H
#define XGR_INSPECT_H

#include "xgr/program.h"

typedef enum xgr_runner {
  XGR_RUNNER_IN_TREE = 1,  /* One of xgr's own kernels. */
  XGR_RUNNER_XNNPACK = 2,  /* XNNPACK, as a step of the graph runtime. */
  XGR_RUNNER_DELEGATE = 3, /* A whole delegate call, kept opaque: the legacy compiler. */
  XGR_RUNNER_USER = 4      /* A kernel of the caller's: see xgr/operator.h. */
} xgr_runner;

/* Set `struct_size`; the library fills the rest, with pointers into the program. */
typedef struct xgr_step_info {
  size_t struct_size;
  const char* op; /* Of a step that runs several nodes, such as "conv+add". */
  const char* kernel;
  xgr_runner runner;
  const char* reason; /* Why it went to that runner. */
  size_t partition;   /* The same as `index`: a step is one partition of the graph. */
  size_t index;       /* Among the steps of its method, delegate or body. */
  size_t id;          /* Unique within a method: `index` for its own steps, and the numbers after for its bodies'. */
  size_t depth;       /* How many `if` and `loop` steps it is within. */

  /* Only where its work is described, and never for `if` and `loop`. Otherwise "" and 0. */
  const char* operands;   /* Types and shapes in memory order, such as "float32[2,6] [3,6] -> [2,3]". */
  uint64_t bytes_touched; /* Read and written, counting each operand once. */
  uint64_t multiply_adds; /* Of matrix products, convolutions and attention. */

  const char* limit; /* Why it takes in no further node. */
  size_t node_count;
  bool is_plain;        /* Its kernel is the one that defines the operator for every type, and is not tuned. */
  const char* exported; /* Its main node as the file has it: by its name, or else by its operator's. */
} xgr_step_info;

/* Told of each step that a run executes, on the caller's thread. Either function may be NULL. Neither may call into the
 * object that is running, except to cancel it, and `step` lasts only for the call. A body's steps come between the two
 * calls for its `if` or `loop`. */
typedef struct xgr_observer {
  void* context;
  void (*before_step)(void* context, const xgr_step_info* step);
  void (*after_step)(void* context, const xgr_step_info* step);
} xgr_observer;

typedef struct xgr_observation {
  size_t struct_size;
  bool describes_work; /* Takes some microseconds before each step. */
  xgr_observer observer;
} xgr_observation;

/* Applies to the instance's later runs, of any method. NULL ends it. */
XGR_API xgr_status xgr_instance_observe(xgr_instance* instance, const xgr_observation* observation, xgr_error* error);

/* A part of the arena, and the steps that it is held from and to, inclusive. It may gain fields at its end. */
typedef struct xgr_arena_slot {
  size_t struct_size;
  bool is_scratch; /* A kernel's working memory, rather than a tensor. */
  size_t offset, size;
  size_t first_step, last_step;
} xgr_arena_slot;

/* Any function may be NULL. None may call into the instance, and what they are given lasts only for the call. */
typedef struct xgr_plan_visitor {
  size_t struct_size;
  void* context;
  void (*visit_step)(void* context, const xgr_step_info* step);
  void (*visit_source)(void* context, size_t step); /* After a step, for each of its inputs that another step makes. */
  void (*visit_slot)(void* context, const xgr_arena_slot* slot); /* After all the steps. */
} xgr_plan_visitor;

/* Shows the method's own steps in order, and then its arena, at the shapes of its last run or measurement. A step whose
 * shapes are known has its work described, attention as if it started at position 0. */
XGR_API xgr_status xgr_instance_visit_plan(const xgr_instance* instance, const xgr_method* method,
                                           const xgr_plan_visitor* visitor, xgr_error* error);

XGR_API size_t xgr_method_step_count(const xgr_method* method);
XGR_API xgr_status xgr_method_step_info(const xgr_method* method, size_t index, xgr_step_info* info, xgr_error* error);

/* Set `struct_size`; the library fills the rest, with pointers into the program. */
typedef struct xgr_delegate_info {
  size_t struct_size;
  const char* backend;     /* "XnnpackBackend" or "MLXBackend". */
  bool uses_graph_runtime; /* False: the legacy compiler, or MLX itself. */
  const char* reason;      /* Why. */
} xgr_delegate_info;

/* The delegate calls that the file has for this method. */
XGR_API size_t xgr_method_delegate_count(const xgr_method* method);
XGR_API xgr_status xgr_method_delegate_info(const xgr_method* method, size_t index, xgr_delegate_info* info,
                                            xgr_error* error);

/* Lists the slots, constants and chains of an MLX payload. For any other it prints nothing. */
XGR_API xgr_status xgr_method_print_delegate(const xgr_method* method, size_t index, xgr_writer writer,
                                             xgr_error* error);

/* Prints the graph as it runs, one node a line, each with its kernel and the reason for it. */
XGR_API void xgr_method_print(const xgr_method* method, xgr_writer writer);

/* The name of the snapshot's method, which lasts as long as the program. */
XGR_API const char* xgr_snapshot_method(const xgr_snapshot* snapshot);

/* "decoded", then the name of each pass once it has run, then "planned". The bodies of `if` and `loop` are rewritten
 * last, so only "planned" shows them changed. */
XGR_API const char* xgr_snapshot_name(const xgr_snapshot* snapshot);

typedef enum xgr_graph_format { XGR_FORMAT_TEXT = 0, XGR_FORMAT_GRAPHVIZ = 1 } xgr_graph_format;

XGR_API void xgr_snapshot_print(const xgr_snapshot* snapshot, xgr_graph_format format, xgr_writer writer);

#endif
