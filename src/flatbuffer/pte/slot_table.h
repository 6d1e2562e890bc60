/* The table of a method's values. slots.h reads and writes it, and scopes.h saves and restores it. */
#ifndef XGR_FLATBUFFER_PTE_SLOT_TABLE_H
#define XGR_FLATBUFFER_PTE_SLOT_TABLE_H

#include "flatbuffer/pte/arenas.h"

typedef struct xgr_pte_slot {
  uint8_t kind;       /* A member of KernelTypes. */
  xgr_fb_table table; /* That member's table: a tensor's description, or a literal. */
  xgr_value_id value; /* XGR_NO_VALUE until it is written or first read. A scalar's has rank 0. */
  uint32_t depth;     /* Of the scope whose graph has the value. */
  uint32_t state;     /* Its index among the states, if it is one. */
  bool is_written;
  bool is_lost; /* It was written only within a scope that has been left. */
} xgr_pte_slot;

typedef struct xgr_pte_scope xgr_pte_scope;

typedef struct xgr_pte_slots {
  const xgr_pte_file* file;
  xgr_data_map* data;
  xgr_emitter emitter; /* Its `error` receives the failures of all functions here. */
  xgr_pte_slot* items; /* After the file's `count` there may be one for each state: see xgr_pte_capture_state. */
  uint32_t count, capacity;
  xgr_pte_arenas arenas;
  xgr_table latest;     /* From a place in the exporter's arenas to the slot that was last written there. */
  xgr_table states;     /* From a place, or a name, to the slot that is the state there. */
  xgr_pte_scope* scope; /* NULL outside control flow. */
} xgr_pte_slots;

#endif
