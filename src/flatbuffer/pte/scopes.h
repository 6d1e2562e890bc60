/* The bodies of `if` and `loop`, while their instructions are walked. Each is a graph of its own: what it reads from
 * outside becomes one of its inputs, and what it writes is undone when it is left. */
#ifndef XGR_FLATBUFFER_PTE_SCOPES_H
#define XGR_FLATBUFFER_PTE_SCOPES_H

#include "flatbuffer/pte/slot_table.h"

typedef struct xgr_pte_binding {
  uint32_t index;
  xgr_value_id value;
} xgr_pte_binding;

typedef XGR_VECTOR(xgr_pte_binding) xgr_pte_bindings;

typedef struct xgr_pte_saved_slot {
  uint32_t index;
  xgr_pte_slot slot;
} xgr_pte_saved_slot;

struct xgr_pte_scope {
  xgr_pte_scope* outer;
  xgr_graph* outer_graph;
  xgr_graph* graph; /* The outer graph owns it. */
  uint32_t depth;
  XGR_VECTOR(xgr_pte_saved_slot) saved;
  xgr_pte_bindings captures; /* The outer value of each input. */
  xgr_pte_bindings results;  /* The slots that the node sets, each with the body's value for it. */
  xgr_pte_bindings rows;     /* The value that one turn adds to each of these slots. */
  xgr_pte_bindings states;   /* Of a branch: the new contents of its delegates' own states. */
};

/* Of the current scope; 0 outside control flow. */
uint32_t xgr_pte_depth(const xgr_pte_slots* slots);

/* `scope` must be all zeros, and be freed even if this fails. */
xgr_status xgr_pte_scope_enter(xgr_pte_slots* slots, xgr_pte_scope* scope);
void xgr_pte_scope_leave(xgr_pte_slots* slots);
void xgr_pte_scope_free(const xgr_pte_slots* slots, xgr_pte_scope* scope);

/* Changes a slot until the current scope is left. */
xgr_status xgr_pte_slot_assign(xgr_pte_slots* slots, uint32_t index, xgr_pte_slot contents);

/* Brings the value of a slot into the current scope, through each one between. */
xgr_status xgr_pte_slot_capture(xgr_pte_slots* slots, uint32_t index);

/* A delegate's own state has none of the file's values. Within a scope it gets the slot `count` + `state`, which may
 * move the others. Each construct passes its new contents out, until they are the state's update. */
xgr_status xgr_pte_capture_state(xgr_pte_slots* slots, uint32_t state, xgr_value_id* out_value);
xgr_status xgr_pte_update_state(xgr_pte_slots* slots, uint32_t index, xgr_value_id value);

/* The graph of the method itself. */
xgr_graph* xgr_pte_root_graph(const xgr_pte_slots* slots);

#endif
