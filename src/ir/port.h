/* A graph's inputs and outputs, as callers see them. */
#ifndef XGR_IR_PORT_H
#define XGR_IR_PORT_H

#include "core/array.h"
#include "xgr/graph.h"

/* Dims are in logical order. Dim j of the value is dim dim_order[j] here. */
typedef struct xgr_port {
  xgr_value_id value; /* XGR_NO_VALUE for an output that is None. */
  xgr_port_kind kind;
  const char* name; /* Inputs: its keyword in Python, or NULL. */
  uint32_t rank;
  uint8_t dim_order[XGR_MAX_RANK];
  int64_t min_dims[XGR_MAX_RANK];
  int64_t max_dims[XGR_MAX_RANK]; /* XGR_UNKNOWN: no bound. */
  uint16_t symbols[XGR_MAX_RANK]; /* Inputs: 1 + the index of the dim's name, or 0 if it has none. */
} xgr_port;

/* A contiguous port whose dims go from 0 to `bounds`, or are exactly `bounds` if it `is_static`. */
xgr_port xgr_port_make(const xgr_shape* bounds, bool is_static);

/* A port's dims as "[1,1..256]". Use the result within one expression. */
typedef struct xgr_port_string {
  char text[XGR_MAX_RANK * 43 + 3];
} xgr_port_string;
xgr_port_string xgr_port_text(const xgr_port* port);

/* Whether a logical shape is within the port's bounds. */
bool xgr_port_admits(const xgr_port* port, const xgr_shape* shape);

/* Between a port's logical order and its value's memory order. */
xgr_shape xgr_port_memory_shape(const xgr_port* port, const xgr_shape* logical);
xgr_shape xgr_port_logical_shape(const xgr_port* port, const xgr_shape* memory);

static inline bool xgr_port_admits_dim(const xgr_port* port, uint32_t axis, int64_t dim) {
  return dim >= port->min_dims[axis] && (port->max_dims[axis] == XGR_UNKNOWN || dim <= port->max_dims[axis]);
}

#endif
