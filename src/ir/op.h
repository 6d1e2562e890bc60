/* The operator descriptor that nodes point to. The builder, verifier, printer, partitioner and executor read
 * descriptors, and never switch on the operator. */
#ifndef XGR_IR_OP_H
#define XGR_IR_OP_H

#include <math.h>

#include "core/array.h"

typedef struct xgr_op xgr_op;
typedef struct xgr_kernel xgr_kernel;

/* What a result is clamped to, in real units. NaN passes through. */
typedef struct xgr_range {
  double min, max;
} xgr_range;

#define XGR_FULL_RANGE ((xgr_range){-INFINITY, INFINITY})
static inline bool xgr_range_is_full(xgr_range range) { return range.min == -INFINITY && range.max == INFINITY; }

/* A list of integers in an operator's parameters. */
typedef struct xgr_ints {
  uint32_t count;
  int64_t values[XGR_MAX_RANK];
} xgr_ints;

/* In the lists of an operator that has XGR_OP_READS_SIZES: the number is the contents of the next size input. */
#define XGR_FROM_INPUT INT64_MIN

static inline int64_t xgr_ints_at(const xgr_ints* ints, uint32_t index, int64_t if_absent) {
  return index < ints->count ? ints->values[index] : if_absent;
}

/* One node, as its operator and its kernel see it. At load only constants have data, and dims may be unknown. */
typedef struct xgr_call {
  const xgr_op* op;
  const void* params;
  xgr_range range;
  uint32_t input_count;
  uint32_t output_count;
  const xgr_array* const* inputs; /* NULL for an optional input that is not given. */
  xgr_array* const* outputs;
  const void* fusion; /* For the kernel of several nodes: what its runner made of the others. Else NULL. */
} xgr_call;

/* Also NULL past the last input. */
static inline const xgr_array* xgr_call_input(const xgr_call* call, uint32_t index) {
  return index < call->input_count ? call->inputs[index] : NULL;
}

typedef enum xgr_field_type {
  XGR_FIELD_BOOL, /* bool */
  XGR_FIELD_INT,  /* int64_t */
  XGR_FIELD_REAL, /* double */
  XGR_FIELD_INTS  /* xgr_ints */
} xgr_field_type;

/* One member of an operator's parameter struct. Zero, or the empty list, is its default. */
typedef struct xgr_field {
  const char* name;
  xgr_field_type type;
  size_t offset;
} xgr_field;

#define XGR_FIELD(params_type, member, field_type) \
  { #member, XGR_FIELD_##field_type, offsetof(params_type, member) }

/* Within a descriptor: its parameter struct, and the array of fields that describes all of it. */
#define XGR_PARAMS(params_type, field_array) \
  .params_size = sizeof(params_type), .fields = (field_array), .field_count = sizeof(field_array) / sizeof(xgr_field)

enum {
  XGR_OP_CLAMPS = 1U << 0,      /* Applies the node's range to its output. Without it the range must be full. */
  XGR_OP_READS_SIZES = 1U << 1, /* `infer` reads the contents of the inputs from `first_size_input` on. */
  XGR_OP_SHAPE_ONLY = 1U << 2,  /* Needs the shapes of its inputs, never their contents. */
  XGR_OP_OPAQUE = 1U << 3,      /* Its fields do not describe it, so it is never folded or merged with its like. */
  XGR_OP_HAS_EFFECT = 1U << 4,  /* Runs in every call, even if nothing reads its outputs. */
  XGR_OP_CONTROL = 1U << 5,     /* It runs graphs of its own: see operators/control/control.h. */
  XGR_OP_FOREIGN = 1U << 6 /* Another engine runs it: see xgr_foreign_kernel. It must read all its inputs as sizes. */
};

/* Where a view's elements are among its input's. */
typedef struct xgr_layout {
  int64_t offset;
  int64_t strides[XGR_MAX_RANK];
} xgr_layout;

struct xgr_op {
  const char* name;
  uint16_t min_inputs; /* These must be given. Any later one may be XGR_NO_VALUE. */
  uint16_t max_inputs;
  uint16_t output_count; /* 0: any number, which `infer` checks. */
  uint16_t first_size_input;
  uint32_t flags;
  size_t params_size;
  const xgr_field* fields;
  size_t field_count;
  const void* variant; /* Tells the members of a family apart. */

  /* Checks the parameters, types and shapes, and sets the shape of each output. Sets an output's type if that is
   * XGR_DTYPE_NONE, and otherwise checks it. It runs at load, and again whenever the shapes change; kernels rely on
   * its checks. Fails with XGR_INVALID_ARGUMENT or XGR_UNSUPPORTED; callers name the node, and check the limits. */
  xgr_status (*infer)(const xgr_call* call, xgr_error* error);

  /* Only for operators whose one output is input 0 seen differently. It is asked only if that is not empty. Returns
   * false if strides cannot express the output, which then has the input's elements in row-major order. */
  bool (*view)(const xgr_call* call, xgr_layout* out_layout);

  /* Optional, for profiles. They are asked just before a step executes, or else get inputs with no data. Without
   * `bytes_touched`, all of every operand counts. */
  uint64_t (*multiply_adds)(const xgr_call* call);
  uint64_t (*bytes_touched)(const xgr_call* call);

  const xgr_kernel* plain; /* Takes every node that `infer` accepts. */
};

/* Whether `infer` reads the contents of that input. */
static inline bool xgr_op_is_sized_by(const xgr_op* op, uint32_t input) {
  return (op->flags & XGR_OP_READS_SIZES) != 0 && input >= op->first_size_input;
}

/* For `infer`: gives the output this type, unless it has been given one. */
static inline void xgr_default_type(xgr_array* output, xgr_type type) {
  if (output->dtype == XGR_DTYPE_NONE) {
    output->dtype = type.dtype;
    output->quantization = type.quantization;
  }
}

/* For `infer`: the same, but fails if it has been given another. */
xgr_status xgr_require_type(xgr_array* output, xgr_type type, xgr_error* error);

/* For `infer`: fails unless every input and output is real (core/elements.h), and each output can be written there. */
xgr_status xgr_require_real(const xgr_call* call, xgr_error* error);

/* A list with each XGR_FROM_INPUT replaced. At load, the contents of a size input may not be known yet. */
typedef struct xgr_sizes {
  uint32_t count;
  uint32_t unknown; /* Bit i: values[i] is not known, and is 0. */
  int64_t values[XGR_MAX_RANK];
} xgr_sizes;

static inline bool xgr_size_is_known(const xgr_sizes* sizes, uint32_t index) {
  return (sizes->unknown >> index & 1U) == 0;
}

/* Takes size inputs from `*next_input` on, and advances it. Each must be one integer. */
xgr_status xgr_resolve_sizes(const xgr_call* call, const xgr_ints* list, uint32_t* next_input, xgr_sizes* out_sizes,
                             xgr_error* error);

/* Turns an axis that may count from the end into an index. */
xgr_status xgr_resolve_axis(int64_t axis, uint32_t rank, uint32_t* out_axis, xgr_error* error);

/* The same for an axis that has been checked. */
static inline uint32_t xgr_axis_index(int64_t axis, uint32_t rank) { return (uint32_t)(axis < 0 ? axis + rank : axis); }

/* Sets a bit for each axis. Fails if one is listed twice. */
xgr_status xgr_resolve_axes(const xgr_ints* axes, uint32_t rank, uint32_t* out_mask, xgr_error* error);

/* Runs the operator's `infer`, makes the outputs dense, and checks their limits. */
xgr_status xgr_call_infer(const xgr_call* call, xgr_error* error);

/* Whether there is nothing to do: every output is empty, and the operator has no effect. */
bool xgr_call_is_idle(const xgr_call* call);

/* The `multiply_adds` of an operator whose every output element sums over the innermost dim of input 0. */
uint64_t xgr_product_multiply_adds(const xgr_call* call);

/* Adds the operator, its fields and its range to `digest`. */
void xgr_call_describe(const xgr_call* call, xgr_digest* digest);

#endif
