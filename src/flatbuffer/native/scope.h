/* The named values of one NPTG graph while its nodes are walked: what each holds at the current node. */
#ifndef XGR_FLATBUFFER_NATIVE_SCOPE_H
#define XGR_FLATBUFFER_NATIVE_SCOPE_H

#include "flatbuffer/native/weights.h"

/* The part that a tensor plays in rounding the rows of another to int8: see native/rounding.h. */
typedef enum xgr_rounding_part {
  XGR_NO_PART,
  XGR_ROW_SCALES,
  XGR_ROW_ZEROS,
  XGR_ROW_LEVELS,
  XGR_ROUNDED_ROWS
} xgr_rounding_part;

typedef struct xgr_native_value xgr_native_value;

struct xgr_native_value {
  xgr_fb_string name;
  xgr_fb_table meta;  /* Absent for a number. */
  xgr_value_id value; /* In logical order. XGR_NO_VALUE until it is written, or for a constant first read. */

  bool is_constant;
  xgr_fb_string key;            /* Of a constant's data. */
  xgr_value_id stored, nibbles; /* The forms of a quantised constant that have been made. */

  xgr_native_value* base;      /* What it is a view of, or NULL. */
  xgr_fb_table view;           /* The node that makes it of the base. */
  xgr_native_value* next_view; /* From a tensor that is no view through all those of its storage, oldest first. */

  xgr_rounding_part part;
  xgr_value_id rounded; /* The tensor in whose rounding it has that part. */
};

typedef struct xgr_native_scope {
  xgr_emitter emitter; /* Its `error` receives the failures of all functions here. */
  const xgr_native_data* data;
  xgr_fb_table graph;
  uint32_t depth;       /* Of cond. */
  uint32_t* items_read; /* In the whole method. */
  xgr_region region;
  xgr_table names;
  XGR_VECTOR(xgr_native_value*) values;
} xgr_native_scope;

/* Declares the graph's tensors. Set the members up to `items_read` and zero the rest; free it even if this fails. */
xgr_status xgr_native_scope_init(xgr_native_scope* scope);
void xgr_native_scope_free(xgr_native_scope* scope);

/* Tables may be shared, so a small file can stand for any amount of work. This fails past the limit. */
xgr_status xgr_native_count_items(xgr_native_scope* scope, size_t count);

/* The value of that name, which is added if it is new. It never moves. */
xgr_status xgr_native_declare(xgr_native_scope* scope, xgr_fb_string name, xgr_native_value** out_value);

/* Fails unless it has contents by now. */
xgr_status xgr_native_find(xgr_native_scope* scope, xgr_fb_string name, xgr_native_value** out_value);

/* Makes `name` another name of `value`. */
xgr_status xgr_native_rename(xgr_native_scope* scope, xgr_fb_string name, xgr_native_value* value);

xgr_status xgr_native_describe(xgr_native_scope* scope, const xgr_native_value* value, xgr_native_meta* out_meta);

/* Its contents, as plain numbers. */
xgr_status xgr_native_read(xgr_native_scope* scope, xgr_native_value* value, xgr_value_id* out_contents);

/* The same, except that a quantised constant stays in its storage format. */
xgr_status xgr_native_read_stored(xgr_native_scope* scope, xgr_native_value* value, xgr_value_id* out_contents);

/* Gives it contents, which must fit what the graph declares. */
xgr_status xgr_native_assign(xgr_native_scope* scope, xgr_native_value* value, xgr_value_id contents);

/* One of a node's arguments: a member of ArgumentValue. */
typedef struct xgr_native_argument {
  uint8_t kind;
  xgr_fb_table table;
  bool is_changed;
} xgr_native_argument;

/* None past the last. */
xgr_native_argument xgr_native_argument_at(xgr_fb_table node, uint32_t index);

/* The value that the argument names if it is a tensor, and else NULL. */
xgr_native_value* xgr_native_tensor_argument(xgr_native_scope* scope, xgr_fb_table node, uint32_t index);

/* An argument that is a tensor or a number. */
xgr_status xgr_native_read_argument(xgr_native_scope* scope, xgr_native_argument argument, xgr_value_id* out_contents);

#endif
