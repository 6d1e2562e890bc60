/* Operators of your own, such as "mylib::lstm.out", for programs that call them outside their delegates.
 * Give them to a load in xgr_program_options. Nothing is registered for the process. */
#ifndef XGR_OPERATOR_H
#define XGR_OPERATOR_H

#include "xgr/status.h"
#include "xgr/types.h"

typedef enum xgr_operator_argument_kind {
  XGR_ARGUMENT_NONE = 0,
  XGR_ARGUMENT_TENSOR = 1,
  XGR_ARGUMENT_INT = 2,
  XGR_ARGUMENT_FLOAT = 3,
  XGR_ARGUMENT_BOOL = 4,
  XGR_ARGUMENT_STRING = 5,
  XGR_ARGUMENT_LIST = 6
} xgr_operator_argument_kind;

/* An argument, or an item of a list. Members that its kind does not use are zero. */
typedef struct xgr_operator_argument {
  xgr_operator_argument_kind kind;
  xgr_tensor tensor;                         /* Contiguous, and not to be written. `data` may be NULL if it is empty. */
  int64_t integer;                           /* Of an int or a bool. */
  double real;                               /* Of any number. */
  const char* text;                          /* `count` bytes, with no NUL after them. */
  const struct xgr_operator_argument* items; /* `count` of them. */
  size_t count;
} xgr_operator_argument;

/* A contiguous tensor that the operator writes. Its type and rank are those that it was exported with. */
typedef struct xgr_operator_output {
  xgr_dtype dtype;
  size_t rank;
  int64_t* dims; /* `shape` sets these, and is given -1 for each that the file does not fix. */
  void* data;    /* `kernel` fills all `size` bytes. NULL for `shape`. */
  size_t size;
} xgr_operator_output;

/* All that it points to lasts only for the call. It may gain fields at its end. */
typedef struct xgr_operator_call {
  size_t struct_size;
  void* context;

  /* Those of the operator's schema, in order and without its outs. A file holds no schema, so check them in `shape`. */
  const xgr_operator_argument* arguments;
  size_t argument_count;

  /* The outs, with each list of them spread out. Then the tensors of `changed_arguments`, those in lists last. These
   * have their dims, and for `kernel` their old contents. */
  const xgr_operator_output* outputs;
  size_t output_count;
} xgr_operator_call;

/* Any status but XGR_OK fails the load or the run, with the operator's name and the message left in `error`, which is
 * never NULL. It is called on the thread of that load or run, so instances that run at once call it at once. It must
 * not call into the instance that is running, except to cancel it. */
typedef xgr_status xgr_operator_function(const xgr_operator_call* call, xgr_error* error);

/* A load copies this and the name. `context` must stay valid until the program and its instances are destroyed. */
typedef struct xgr_operator {
  size_t struct_size;
  const char* name; /* With its overload. It wins over an operator of xgr's that has this name. */
  void* context;

  /* Checks the arguments, and sets the outs' dims. It is called before `kernel` sees new shapes or numbers, and at load
   * if they are known by then. Tensors have no data here, but for `sizing_arguments`. It may be NULL if the file fixes
   * every out's shape. */
  xgr_operator_function* shape;

  /* It is not called if all its outputs are empty, or if the method's results and state depend on none of them. */
  xgr_operator_function* kernel;

  uint64_t changed_arguments; /* Bit i: the operator changes argument i, a `Tensor(a!)` or a list of them. */
  uint64_t sizing_arguments;  /* Bit i: `shape` reads the contents of argument i. */
} xgr_operator;

#endif
