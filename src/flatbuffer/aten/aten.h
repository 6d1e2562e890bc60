/* Translates the operators that a .pte calls outside its delegates into the IR's few primitives. Each family has a file
 * with a table. PyTorch defines every result. Tensors are in logical order, whatever their dim order in the file.
 *
 * Arguments are counted as in the operator's schema, outs included. The accessors keep to the emitter's rules: after a
 * failure they give harmless values, so a translation needs no checks of its own to be safe. */
#ifndef XGR_FLATBUFFER_ATEN_ATEN_H
#define XGR_FLATBUFFER_ATEN_ATEN_H

#include "flatbuffer/aten/recording.h"
#include "operators/compose/compose.h"

typedef struct xgr_aten xgr_aten;

typedef struct xgr_aten_operator {
  const char* name; /* Such as "aten::add.out". NULL ends a table. */
  void (*translate)(xgr_aten* call);
  const xgr_op* op; /* These two tell apart the rows that share a function. */
  int variant;
} xgr_aten_operator;

struct xgr_aten {
  xgr_emitter* emitter;
  const xgr_aten_operator* row;
  xgr_pte_slots* slots;    /* At load. */
  xgr_aten_replay* replay; /* In their place, for an NPTG graph, and in a run: see aten/deferred.h. */
  xgr_fb_vector arguments;
  xgr_region scratch;     /* Lasts for this call. */
  uint32_t random_stream; /* The next that it may draw from. */
  bool must_be_deferred;
};

/* The most that one translation draws from. */
enum { XGR_ATEN_RANDOM_STREAMS = 4 };

#define XGR_ATEN_FAMILY(name) extern const xgr_aten_operator xgr_aten_##name##_operators[];
#include "flatbuffer/aten/families.inc"
#undef XGR_ATEN_FAMILY

/* These have a meaning only within a loop. */
extern const xgr_aten_operator xgr_aten_control_operators[];

/* Only NPTG graphs call these. */
extern const xgr_aten_operator xgr_aten_transformers_operators[], xgr_aten_torchao_operators[];

/* The items of a slot that is a list, or the characters of one that is a string. */
xgr_fb_vector xgr_aten_slot_items(const xgr_pte_slot* slot);

static inline bool xgr_aten_is_ok(const xgr_aten* call) { return call->emitter->status == XGR_OK; }

/* The index of the out tensor of an operator that has one, or of a scalar operator's result. */
static inline uint32_t xgr_aten_last(const xgr_aten* call) { return call->arguments.count - 1; }

bool xgr_aten_is_none(xgr_aten* call, uint32_t argument);
bool xgr_aten_is_tensor(xgr_aten* call, uint32_t argument);

xgr_value_id xgr_aten_tensor(xgr_aten* call, uint32_t argument);

/* XGR_NO_VALUE for None. */
xgr_value_id xgr_aten_optional_tensor(xgr_aten* call, uint32_t argument);

/* A Scalar, as an int64, a float64 or a bool of rank 0. It is a constant unless the program computes it. */
xgr_value_id xgr_aten_scalar(xgr_aten* call, uint32_t argument);

/* A SymInt. */
xgr_size xgr_aten_size(xgr_aten* call, uint32_t argument);

/* If the program computes one of these, or an item of xgr_aten_ints, the whole translation is put off until a run has
 * the number (aten/deferred.h). xgr_aten_real takes any kind of number. */
int64_t xgr_aten_int(xgr_aten* call, uint32_t argument);
double xgr_aten_real(xgr_aten* call, uint32_t argument);
static inline bool xgr_aten_bool(xgr_aten* call, uint32_t argument) { return xgr_aten_int(call, argument) != 0; }
bool xgr_aten_string_is(xgr_aten* call, uint32_t argument, const char* text);

/* Lists of up to XGR_MAX_RANK. None is the empty list. */
xgr_size_list xgr_aten_sizes(xgr_aten* call, uint32_t argument);
xgr_ints xgr_aten_ints(xgr_aten* call, uint32_t argument);

/* Lists of any length. None has length 0. An item of a list of tensors that is None gives XGR_NO_VALUE. */
uint32_t xgr_aten_length(xgr_aten* call, uint32_t argument);
xgr_size xgr_aten_size_at(xgr_aten* call, uint32_t argument, uint32_t index);
double xgr_aten_real_at(xgr_aten* call, uint32_t argument, uint32_t index);
bool xgr_aten_bool_at(xgr_aten* call, uint32_t argument, uint32_t index);
xgr_value_id xgr_aten_tensor_at(xgr_aten* call, uint32_t argument, uint32_t index);

/* What the file declares for a tensor, which need not have contents. An out tensor has PyTorch's type and rank. */
xgr_pte_tensor xgr_aten_declared(xgr_aten* call, uint32_t argument);

/* Gives a tensor, or one of a list, its contents, converted to its type. An operator that works in place sets both the
 * tensor that it changes and its result. Setting an out that nothing reads costs nothing, as dead code is dropped. */
void xgr_aten_set(xgr_aten* call, uint32_t argument, xgr_value_id value);
void xgr_aten_set_at(xgr_aten* call, uint32_t argument, uint32_t index, xgr_value_id value);

/* The same for the last argument. */
static inline void xgr_aten_return(xgr_aten* call, xgr_value_id value) {
  xgr_aten_set(call, xgr_aten_last(call), value);
}

/* Sets a scalar operator's result to an int64, a float64 or a bool of rank 0. */
void xgr_aten_return_scalar(xgr_aten* call, xgr_value_id value);

#endif
