/* What the translations of MLX's nodes work with. MLX defines each result. The accessors take a field of the current
 * node by name, and keep to the emitter's rules, so a translation needs no checks of its own to be safe. */
#ifndef XGR_FLATBUFFER_MLX_MLX_H
#define XGR_FLATBUFFER_MLX_MLX_H

#include "core/digest.h"
#include "flatbuffer/mlx/payload.h"
#include "operators/compose/compose.h"

/* What the slots hold in one graph: the call's own, or the body of an `if` or a `loop`. */
typedef struct xgr_mlx_scope {
  struct xgr_mlx_scope* parent;
  xgr_graph* graph;
  xgr_table values;
  XGR_VECTOR(xgr_value_id) captured; /* The parent's value for each input of the body. */
  XGR_VECTOR(int64_t) written;       /* Slots, perhaps several times each. */
} xgr_mlx_scope;

typedef struct xgr_mlx {
  xgr_emitter* emitter; /* On the scope's graph. */
  const xgr_mlx_program* program;
  xgr_mlx_scope* scope;
  const xgr_mlx_node* node;
  const xgr_op* op;        /* Of the node's row in mlx/nodes.inc. */
  xgr_mlx_cache* surveyed; /* As in xgr_mlx_ports. */
} xgr_mlx;

/* Gives the value of the field `out`, if the node has one. */
typedef xgr_value_id xgr_mlx_translation(xgr_mlx* m);

#define XGR_MLX_FIELD(...)
#define XGR_MLX_NODE(tag, name, translation, ...) \
  xgr_mlx_translation xgr_mlx_##translation; /* NOLINT(readability-redundant-declaration) */
#include "flatbuffer/mlx/nodes.inc"

#define xgr_mlx_refuse(m, ...) xgr_emit_failure((m)->emitter, XGR_INVALID_MODEL, __VA_ARGS__)

/* mlx/slots.c. A scalar slot holds an int64 of rank 0. */
bool xgr_mlx_is_assigned(const xgr_mlx_scope* scope, int64_t slot);
xgr_value_id xgr_mlx_read(xgr_mlx* m, int64_t slot);
void xgr_mlx_assign(xgr_mlx* m, int64_t slot, xgr_value_id value);

/* Makes a value of the parent's an input of the current scope's graph. */
xgr_value_id xgr_mlx_capture(xgr_mlx* m, xgr_value_id outer);
void xgr_mlx_scope_free(xgr_mlx_scope* scope);

static inline const xgr_mlx_field* xgr_mlx_field_of(const xgr_mlx* m, const char* name) {
  return xgr_mlx_find_field(m->node, name);
}
static inline int64_t xgr_mlx_int(const xgr_mlx* m, const char* name) {
  return xgr_mlx_field_of(m, name)->items->number;
}
static inline double xgr_mlx_real(const xgr_mlx* m, const char* name) { return xgr_mlx_field_of(m, name)->items->real; }
bool xgr_mlx_text_is(const xgr_mlx* m, const char* name, const char* text);
xgr_dtype xgr_mlx_dtype_or(const xgr_mlx* m, const char* name, xgr_dtype if_absent);

/* What the field's slot holds, or XGR_NO_VALUE if it is absent. */
xgr_value_id xgr_mlx_value(xgr_mlx* m, const char* name);
xgr_value_id xgr_mlx_value_as(xgr_mlx* m, const char* name, xgr_dtype dtype);
xgr_size xgr_mlx_size_of(xgr_mlx* m, const xgr_mlx_item* item);
xgr_size xgr_mlx_size(xgr_mlx* m, const char* name);

/* Lists of up to XGR_MAX_RANK. */
xgr_size_list xgr_mlx_sizes(xgr_mlx* m, const char* name);
xgr_ints xgr_mlx_ints(xgr_mlx* m, const char* name);

/* The field as an index among the dims of `x`. It must be known at load. */
uint32_t xgr_mlx_axis(xgr_mlx* m, const char* name, xgr_value_id x);

/* mlx/translate.c */
void xgr_mlx_translate_chain(xgr_mlx* m, int64_t index);

/* mlx/elementwise.c. MLX promotes types without regard to rank. */
xgr_dtype xgr_mlx_promote(xgr_dtype a, xgr_dtype b);
xgr_dtype xgr_mlx_common_dtype(const xgr_mlx* m, xgr_value_id a, xgr_value_id b);
static inline xgr_dtype xgr_mlx_at_least_float(xgr_dtype dtype) {
  return xgr_dtype_is_float(dtype) ? dtype : XGR_FLOAT32;
}

/* The float type that the fields promote to. The second may be absent. */
xgr_dtype xgr_mlx_result_dtype(xgr_mlx* m, const char* first, const char* second);

/* mlx/weights.c. The fields `w`, `scales` and `biases` as one constant in a storage format, or XGR_NO_VALUE if they
 * cannot be that; and as float32. */
xgr_value_id xgr_mlx_stored_weights(xgr_mlx* m);
xgr_value_id xgr_mlx_float_weights(xgr_mlx* m);

/* mlx/creation.c: 0 to count - 1, as int64. */
xgr_value_id xgr_mlx_positions(xgr_emitter* e, xgr_size count);

#endif
